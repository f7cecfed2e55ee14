"""LibriSpeech: the official download, or a copy that is split into `train` and `eval` already."""

import re
from collections import defaultdict
from pathlib import Path

from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance, audio_files, read_genders
from svtool.corpus.options import CorpusSettings
from svtool.corpus.pairing import pair_up
from svtool.corpus.preparers import Corpus, wrong_root
from svtool.text import read_chunks

LAYOUT = (
    "ROOT/{train-clean-100 or dev-clean,test-clean}/<speaker>/<chapter>/<speaker>-<chapter>-<n>.flac, "
    "or files so named below ROOT/train and ROOT/eval."
)
NAME = re.compile(r"(\d+)-(\d+)-\d+")
NONTARGET_THINNING = 3


def _genders(root: Path, subset: Path) -> dict[str, str]:
    if (subset / "spk2gender").exists():
        return read_genders(subset / "spk2gender")
    if not (root / "SPEAKERS.TXT").exists():
        return {}
    text = "".join(lines for _, lines in read_chunks(root / "SPEAKERS.TXT"))
    return {
        speaker: sex.lower() for speaker, sex in re.findall(r"^(\d+) *\| *([MF]) *\|", text, re.M)
    }


def _utterances(root: Path, *patterns: str) -> list[Utterance]:
    found = []
    for subset in (
        folder for pattern in patterns for folder in root.glob(pattern) if folder.is_dir()
    ):
        genders = _genders(root, subset)
        for path in audio_files(subset):
            if name := NAME.fullmatch(path.stem):
                found.append(
                    Utterance(name[0], name[1], Audio(str(path)), genders.get(name[1], ""), name[2])
                )
    return sorted(found, key=lambda utterance: utterance.id)


def _identification(utterances: list[Utterance]) -> tuple[list[Utterance], list[Utterance]]:
    """Speakers with several chapters are probed with the last and enrolled with the others."""
    chapters = defaultdict(set)
    for u in utterances:
        chapters[u.speaker].add(u.session)
    usable = [u for u in utterances if len(chapters[u.speaker]) > 1]
    enrol = [u for u in usable if u.session != max(chapters[u.speaker])]
    return enrol, [u for u in usable if u.session == max(chapters[u.speaker])]


def prepare(root: Path, options: CorpusSettings) -> Corpus:
    root = root / "LibriSpeech" if (root / "LibriSpeech").is_dir() else root
    sets = {
        "train": _utterances(root, "train", "train-*", "dev-*"),
        "eval": _utterances(root, "eval", "test-clean"),
    }
    if not all(sets.values()):
        raise wrong_root(root, "LibriSpeech", LAYOUT)
    sets |= {folder.name: _utterances(root, folder.name) for folder in root.glob("eval-*")}
    trials = {}
    for name in [name for name in sets if name != "train" and sets[name]]:
        trials[f"{name}/trials"] = pair_up(sets[name], thin=NONTARGET_THINNING)
        suffix = name.removeprefix("eval")
        sets[f"enrol{suffix}"], sets[f"probe{suffix}"] = _identification(sets[name])
    return Corpus({name: own for name, own in sets.items() if own}, trials)

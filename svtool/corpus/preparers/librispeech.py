"""LibriSpeech: the official download, or a copy that is split into `train` and `eval` already."""

import re
from pathlib import Path

from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance, audio_files, read_genders
from svtool.corpus.options import CorpusSettings
from svtool.corpus.pairing import pair_up
from svtool.corpus.prepared import Corpus, wrong_root
from svtool.corpus.sessions import sessions_by_speaker
from svtool.text import read_chunks

LAYOUT = (
    "ROOT/{train-clean-100 or dev-clean,test-clean}/<speaker>/<chapter>/<speaker>-<chapter>-<n>.flac, "
    "or files so named below ROOT/train and ROOT/eval."
)
FILE_STEM = re.compile(r"(?P<speaker>\d+)-(?P<chapter>\d+)-\d+")
SPEAKER_AND_SEX = re.compile(r"^(\d+) *\| *([MF]) *\|", re.MULTILINE)  # a row of SPEAKERS.TXT
NONTARGET_THINNING = 3


def _genders(root: Path, subset: Path) -> dict[str, str]:
    if (subset / "spk2gender").exists():
        return read_genders(subset / "spk2gender")
    if not (root / "SPEAKERS.TXT").exists():
        return {}
    text = "".join(lines for _, lines in read_chunks(root / "SPEAKERS.TXT"))
    return {speaker: sex.lower() for speaker, sex in SPEAKER_AND_SEX.findall(text)}


def _utterances(root: Path, folder_patterns: list[str]) -> list[Utterance]:
    """The utterances of the root's folders that match, in order of id. A chapter is a session."""
    subsets = [path for pattern in folder_patterns for path in root.glob(pattern) if path.is_dir()]
    utterances = []
    for subset in subsets:
        genders = _genders(root, subset)
        for path in audio_files(subset):
            match = FILE_STEM.fullmatch(path.stem)
            if match:
                speaker = match["speaker"]
                gender = genders.get(speaker, "")
                utterances.append(
                    Utterance(path.stem, speaker, Audio(str(path)), gender, match["chapter"])
                )
    return sorted(utterances, key=lambda utterance: utterance.id)


def _enrolments_and_probes(utterances: list[Utterance]) -> tuple[list[Utterance], list[Utterance]]:
    """Speakers with several chapters are probed with the last and enrolled with the others."""
    last_chapters = {
        speaker: max(chapters)
        for speaker, chapters in sessions_by_speaker(utterances).items()
        if len(chapters) > 1
    }
    usable = [u for u in utterances if u.speaker in last_chapters]
    enrolments = [u for u in usable if u.session != last_chapters[u.speaker]]
    probes = [u for u in usable if u.session == last_chapters[u.speaker]]
    return enrolments, probes


def prepare(root: Path, options: CorpusSettings) -> Corpus:
    """The sets `train` and `eval`, the trials of `eval`, and its split into `enrol` and `probe`.

    Each folder `eval-NAME` gives another such set, with `enrol-NAME` and `probe-NAME`.
    """
    if (root / "LibriSpeech").is_dir():
        root = root / "LibriSpeech"
    train = _utterances(root, ["train", "train-*", "dev-*"])
    eval_sets = {"eval": _utterances(root, ["eval", "test-clean"])}
    if not train or not eval_sets["eval"]:
        raise wrong_root(root, "LibriSpeech", LAYOUT)
    for folder in root.glob("eval-*"):
        eval_sets[folder.name] = _utterances(root, [folder.name])

    sets = {"train": train, **eval_sets}
    trials = {}
    for name, utterances in eval_sets.items():
        if utterances:
            trials[f"{name}/trials"] = pair_up(utterances, thin=NONTARGET_THINNING)
            suffix = name.removeprefix("eval")
            sets[f"enrol{suffix}"], sets[f"probe{suffix}"] = _enrolments_and_probes(utterances)
    return Corpus({name: utterances for name, utterances in sets.items() if utterances}, trials)

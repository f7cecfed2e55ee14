"""VoxCeleb1 in any of its layouts. VoxCeleb2's files may lie below the same root."""

import re
from dataclasses import replace
from pathlib import Path

from svtool.corpus import lists
from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance, audio_files
from svtool.corpus.ids import require_ids, without_audio_suffix
from svtool.corpus.options import CorpusSettings
from svtool.corpus.preparers import Corpus, wrong_root
from svtool.corpus.trials import read_trials
from svtool.errors import SvtoolError

LAYOUT = (
    "ROOT/{dev,test}/wav/id10270/<video>/00001.wav, ROOT/wav/id10270/..., or "
    "<Name>/<video>_0000001.wav with vox1_meta.csv; and veri_test.txt in ROOT or in --lists."
)
CURRENT = re.compile(r"(?:^|/)(id\d{5})/([^/]+)/(\d{5})$")
FIRST_RELEASE = re.compile(r"(?:^|/)([^/]+)/([^/]+)_(\d{7})$")
TRIAL_LISTS = {
    "test/trials": ("veri_test.txt", "voxceleb1_test.txt"),
    "test/trials2": ("veri_test2.txt",),
}
META = lists.Schema(("speaker", "name", "gender"), 3, "many")
PAPER_COUNTS = {"ubm": 11090, "train": 5730, "test/trials": 37720}


def _find(folders: list[Path], *names: str) -> Path | None:
    candidates = (
        folder / (name + ending) for folder in folders for name in names for ending in ("", ".gz")
    )
    return next((path for path in candidates if path.is_file()), None)


def _id(path: str, ids_by_name: dict[str, str]) -> str:
    """`speaker/video/number` for a path of either release; empty for any other."""
    stem = without_audio_suffix(path)
    found = CURRENT.search(stem) or FIRST_RELEASE.search(stem)
    return f"{ids_by_name.get(found[1], found[1])}/{found[2]}/{int(found[3]):05}" if found else ""


def prepare(root: Path, options: CorpusSettings) -> Corpus:
    folders = (
        [Path(options.lists)]
        if options.lists
        else [root, *(f for f in root.glob("*") if f.is_dir())]
    )
    meta = _find([*folders, root], "vox1_meta.csv")
    rows = [row for _, row in lists.read_rows(meta, META)] if meta else []
    ids_by_name = {name: speaker for speaker, name, _ in rows}
    genders = {speaker: rest[0].lower() for speaker, _, rest in rows}

    found = {}
    for path in audio_files(root):
        if name := _id(path.as_posix(), ids_by_name):
            speaker, video, _ = name.split("/")
            found[name] = Utterance(
                name, speaker, Audio(str(path)), genders.get(speaker, ""), video
            )
    if not found:
        raise wrong_root(root, "VoxCeleb1", LAYOUT)

    trials, tested = {}, set()
    for target, names in TRIAL_LISTS.items():
        if listing := _find(folders, *names):
            listed = read_trials(listing, labelled=True)
            enrol, test = (
                [_id(n, ids_by_name) or n for n in side]
                for side in (listed.enrol_ids, listed.test_ids)
            )
            require_ids(list(dict.fromkeys(enrol + test)), listing, list(found), root)
            trials[target] = replace(listed, enrol_ids=enrol, test_ids=test)
            tested |= {name.split("/")[0] for name in enrol + test}
    if "test/trials" not in trials:
        raise SvtoolError(
            f"There is no veri_test.txt in {folders[0]}. The layout expected is\n{LAYOUT}"
        )

    others = sorted({u.speaker for u in found.values()} - tested)
    speakers = {
        "ubm": set(others[: options.ubm_speakers or None]),
        "train": set(others[: (50 if options.speakers is None else options.speakers) or None]),
        "test": tested,
    }
    sets = {name: [u for u in found.values() if u.speaker in own] for name, own in speakers.items()}
    return Corpus(sets, trials, PAPER_COUNTS)

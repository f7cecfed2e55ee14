"""VoxCeleb1 in any of its layouts. VoxCeleb2's files may lie below the same root."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from svtool.corpus import lists
from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance, audio_files, speakers_of
from svtool.corpus.ids import require_ids, without_audio_suffix
from svtool.corpus.options import CorpusSettings
from svtool.corpus.prepared import Corpus, wrong_root
from svtool.corpus.schema import Schema
from svtool.corpus.trial_lists import read_trials
from svtool.corpus.trials import Trials
from svtool.errors import SvtoolError

LAYOUT = (
    "ROOT/{dev,test}/wav/id10270/<video>/00001.wav, ROOT/wav/id10270/..., or "
    "<Name>/<video>_0000001.wav with vox1_meta.csv; and veri_test.txt in ROOT or in --lists."
)
CURRENT_PATH = re.compile(r"(?:^|/)(?P<speaker>id\d{5})/(?P<video>[^/]+)/(?P<number>\d{5})$")
FIRST_RELEASE_PATH = re.compile(r"(?:^|/)(?P<speaker>[^/]+)/(?P<video>[^/]+)_(?P<number>\d{7})$")
# Each trial list that is written, and the names that its source may have.
TRIAL_LISTS = {
    "test/trials": ["veri_test.txt", "voxceleb1_test.txt"],
    "test/trials2": ["veri_test2.txt"],
}
META = Schema(("speaker", "name", "gender"), required=3, last="many")
PAPER_TRAIN_SPEAKERS = 50
PAPER_COUNTS = {"ubm": 11090, "train": 5730, "test/trials": 37720}


@dataclass(frozen=True)
class _Metadata:
    """What vox1_meta.csv says. The first release names its folders after people, not ids."""

    speakers_by_name: dict[str, str] = field(default_factory=dict)
    genders: dict[str, str] = field(default_factory=dict)


def _find_list(folders: list[Path], names: list[str]) -> Path | None:
    """The first file in these folders that has one of the names, perhaps compressed."""
    for folder in folders:
        for name in names:
            for path in (folder / name, folder / f"{name}.gz"):
                if path.is_file():
                    return path
    return None


def _read_metadata(path: Path | None) -> _Metadata:
    metadata = _Metadata()
    if path:
        for _, (speaker, name, gender_and_rest) in lists.read_rows(path, META):
            metadata.speakers_by_name[name] = speaker
            metadata.genders[speaker] = gender_and_rest[0].lower()  # its first letter
    return metadata


def _utterance_id(path: str, metadata: _Metadata) -> str | None:
    """`speaker/video/number` for a path of either release; None for any other."""
    stem = without_audio_suffix(path)
    match = CURRENT_PATH.search(stem) or FIRST_RELEASE_PATH.search(stem)
    if not match:
        return None
    speaker = metadata.speakers_by_name.get(match["speaker"], match["speaker"])
    return f"{speaker}/{match['video']}/{int(match['number']):05}"


def _utterances(root: Path, metadata: _Metadata) -> list[Utterance]:
    """An utterance for each id, though the root may hold two copies. A video is a session."""
    utterances = {}
    for path in audio_files(root):
        name = _utterance_id(path.as_posix(), metadata)
        if name:
            speaker, video, _ = name.split("/")
            gender = metadata.genders.get(speaker, "")
            utterances[name] = Utterance(name, speaker, Audio(str(path)), gender, session=video)
    return list(utterances.values())


def _read_official_trials(path: Path, metadata: _Metadata) -> Trials:
    """The trials, with utterance ids in place of paths."""
    trials = read_trials(path, labelled=True)
    return replace(
        trials,
        enrol_ids=[_utterance_id(name, metadata) or name for name in trials.enrol_ids],
        test_ids=[_utterance_id(name, metadata) or name for name in trials.test_ids],
    )


def _split_by_speaker(
    utterances: list[Utterance], test_speakers: set[str], options: CorpusSettings
) -> dict[str, list[Utterance]]:
    """`ubm` and `train` both start from the first speaker who is in no trial."""
    others = sorted(speakers_of(utterances) - test_speakers)
    train_count = PAPER_TRAIN_SPEAKERS if options.speakers is None else options.speakers
    speakers_by_set = {
        "ubm": set(others[: options.ubm_speakers or None]),
        "train": set(others[: train_count or None]),
        "test": test_speakers,
    }
    return {
        name: [u for u in utterances if u.speaker in speakers]
        for name, speakers in speakers_by_set.items()
    }


def prepare(root: Path, options: CorpusSettings) -> Corpus:
    """The sets `ubm`, `train` and `test`, by default of Jiang and Leung's size, and the trials."""
    if options.lists:
        list_folders = [Path(options.lists)]
    else:
        list_folders = [root] + [path for path in root.glob("*") if path.is_dir()]
    metadata = _read_metadata(_find_list([*list_folders, root], ["vox1_meta.csv"]))
    utterances = _utterances(root, metadata)
    if not utterances:
        raise wrong_root(root, "VoxCeleb1", LAYOUT)

    trial_lists = {}
    test_speakers = set()
    for name, source_names in TRIAL_LISTS.items():
        source = _find_list(list_folders, source_names)
        if source:
            trials = _read_official_trials(source, metadata)
            trial_ids = list(dict.fromkeys([*trials.enrol_ids, *trials.test_ids]))
            require_ids(trial_ids, source, [u.id for u in utterances], root)
            trial_lists[name] = trials
            test_speakers |= {trial_id.split("/")[0] for trial_id in trial_ids}
    if "test/trials" not in trial_lists:
        raise SvtoolError(
            f"There is no veri_test.txt in {list_folders[0]}. The layout expected is\n{LAYOUT}"
        )
    return Corpus(_split_by_speaker(utterances, test_speakers, options), trial_lists, PAPER_COUNTS)

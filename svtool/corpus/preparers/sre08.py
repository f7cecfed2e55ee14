"""NIST SRE 2008: the short2 enrolments against the short3 and 10sec tests, by gender."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from svtool.corpus import lists
from svtool.corpus.audio import Audio
from svtool.corpus.data import GENDER_WORDS, Utterance, audio_files, files_below
from svtool.corpus.ids import without_audio_suffix
from svtool.corpus.options import CorpusSettings
from svtool.corpus.prepared import Corpus, wrong_root
from svtool.corpus.schema import Schema
from svtool.errors import SvtoolError, examples

LAYOUT = (
    "anywhere below ROOT (the lists may be below --lists): the .sph files, short2.trn, "
    "short2-short3.ndx or short2-10sec.ndx, and a key such as NIST_SRE08_short2-short3.trial.key."
)
TESTS = ("short3", "10sec")
ENROLMENTS = Schema(("model", "utterance"), required=2, last="many")
INDEX = Schema(("model", "gender", "utterance"), required=3)
KEY = Schema(("model", "utterance", "channel", "label", "condition"), required=4, last="many")
SIDE = re.compile(r"(?:.*/)?(?P<file>[^/:]+):(?P<channel>[AB])", re.IGNORECASE)
# The channel types of the two sides that each of these conditions of the key implies. The only
# other pairing that short2-short3 has is in none of them.
PAIRINGS = {1: "itv-itv", 4: "itv-tel", 5: "tel-mic", 6: "tel-tel"}
OTHER_PAIRING = "tel-itv"


class _Side(NamedTuple):
    """One channel of a recording."""

    segment: str  # the file's stem
    channel: str  # "A" or "B"

    @property
    def id(self) -> str:
        return f"{self.segment}-{self.channel}"


class _Answer(NamedTuple):
    """What the key says of a trial."""

    label: str  # "target" or "nontarget"
    conditions: list[int]  # numbered from 1


@dataclass(frozen=True)
class _Trial:
    """A line of an index, joined with its model's enrolment and with the key."""

    test_name: str  # one of TESTS
    model: str
    gender: str
    enrolment: _Side
    test: _Side
    answer: _Answer


def _parse_side(text: str, path: Path, line: int) -> _Side:
    """A side as NIST writes it: `folder/abcde.sph:A`."""
    match = SIDE.fullmatch(text)
    if not match:
        raise SvtoolError(
            f"{path}, line {line}: expected `segment.sph:A` or `:B`, but found `{text}`."
        )
    return _Side(without_audio_suffix(match["file"]), match["channel"].upper())


def _rows(files: list[Path], schema: Schema) -> Iterator[tuple[Path, int, tuple[str, ...]]]:
    """The rows of several lists, each after its file and line number."""
    return ((path, line, row) for path in files for line, row in lists.read_rows(path, schema))


def _read_enrolments(files: list[Path]) -> dict[str, _Side]:
    enrolments = {}
    for path, line, (model, rest) in _rows(files, ENROLMENTS):
        side = lists.split_many(rest)[-1]  # some copies have a gender before it
        enrolments[model] = _parse_side(side, path, line)
    return enrolments


def _read_key(files: list[Path]) -> dict[tuple[str, _Side], _Answer]:
    """The answer for each model and test side."""
    key = {}
    for path, line, (model, segment, channel, label, flags) in _rows(files, KEY):
        if label.lower() in ("target", "nontarget"):
            # A flag's position is its condition, so empty ones count.
            numbered_flags = enumerate(flags.split(lists.MANY_JOINER), 1)
            conditions = [number for number, flag in numbered_flags if flag.upper() == "Y"]
            side = _parse_side(f"{segment}:{channel}", path, line)
            key[model, side] = _Answer(label.lower(), conditions)
        elif key and line > 1:  # the first line is a header, whatever its words
            raise SvtoolError(f"{path}, line {line}: `{label}` is neither target nor nontarget.")
    return key


def _read_trials(
    test_name: str, index_files: list[Path], key_files: list[Path], enrolments: dict[str, _Side]
) -> Iterator[_Trial]:
    key = _read_key(key_files)
    for path, line, (model, gender, text) in _rows(index_files, INDEX):
        side = _parse_side(text, path, line)
        gender = gender.lower()
        if (model, side) not in key or model not in enrolments or gender not in GENDER_WORDS:
            raise SvtoolError(
                f"{path}, line {line}: this trial has no gender, or is not in the key and short2.trn."
            )
        yield _Trial(test_name, model, gender, enrolments[model], side, key[model, side])


def _pairing(trial: _Trial, channel_types: dict[str, str]) -> str:
    """The channel types of the two sides: from --table, or else as the key's conditions imply."""
    if trial.enrolment.id in channel_types and trial.test.id in channel_types:
        return f"{channel_types[trial.enrolment.id]}-{channel_types[trial.test.id]}"
    for condition in trial.answer.conditions:
        if condition in PAIRINGS:
            return PAIRINGS[condition]
    return OTHER_PAIRING


def _tables(trials: list[_Trial], channel_types: dict[str, str]) -> dict[str, list[list[str]]]:
    """The lists of trials, of their conditions, and of each gender's models."""
    tables: dict[str, list[list[str]]] = defaultdict(list)
    models_by_gender: dict[str, dict[str, _Side]] = defaultdict(dict)
    for trial in trials:
        pair = [trial.model, trial.test.id]
        conditions = [GENDER_WORDS[trial.gender]]
        conditions += [f"condition{number}" for number in trial.answer.conditions]
        if trial.test_name == "short3":
            conditions.append(_pairing(trial, channel_types))
        tables[f"{trial.gender}/{trial.test_name}/trials"].append([*pair, trial.answer.label])
        tables[f"{trial.test_name}.trials"].append([*pair, trial.answer.label])
        tables[f"{trial.test_name}.conditions"].append(pair + conditions)
        models_by_gender[trial.gender][trial.model] = trial.enrolment
    for gender, models in models_by_gender.items():
        tables[f"{gender}/short2/models"] = [[model, side.id] for model, side in models.items()]
    return tables


def _sets(
    trials: list[_Trial], recordings: dict[str, Path], root: Path
) -> dict[str, list[Utterance]]:
    """Each gender's tests and enrolments. Model ids are not speaker ids, so they are unlabelled."""
    sides_by_set: dict[str, set[_Side]] = defaultdict(set)
    for trial in trials:
        sides_by_set[f"{trial.gender}/{trial.test_name}"].add(trial.test)
        sides_by_set[f"{trial.gender}/short2"].add(trial.enrolment)

    segments = {side.segment for sides in sides_by_set.values() for side in sides}
    missing = sorted(segments - recordings.keys())
    if missing:
        raise SvtoolError(
            f"{len(missing)} segments of the lists have no audio below {root}: {examples(missing)}."
        )

    def utterance(side: _Side) -> Utterance:
        audio = Audio(str(recordings[side.segment]), channel="AB".index(side.channel))
        return Utterance(side.id, speaker="", audio=audio)

    return {
        name: [utterance(side) for side in sorted(sides)] for name, sides in sides_by_set.items()
    }


def _named(files: list[Path], pattern: str) -> list[Path]:
    return [file for file in files if re.search(pattern, file.name)]


def prepare(root: Path, options: CorpusSettings) -> Corpus:
    """For each gender, the sets `short2`, `short3` and `10sec`, with their models and trials.

    A test is left out if its index or its key is absent.
    """
    list_files = sorted(
        path for path in files_below(Path(options.lists or root)) if "short2" in path.name
    )
    enrolment_files = _named(list_files, r"short2\.trn$")
    index_files = {test: _named(list_files, rf"short2-{test}\.ndx$") for test in TESTS}
    key_files = {test: _named(list_files, rf"short2-{test}.*\.key$") for test in TESTS}
    tests = [test for test in TESTS if index_files[test] and key_files[test]]
    recordings = {path.stem: path for path in audio_files(root)}
    if not recordings or not tests or not enrolment_files:
        raise wrong_root(root, "NIST SRE 2008", LAYOUT)

    enrolments = _read_enrolments(enrolment_files)
    channel_types = lists.read_map(options.table, "utterance", "condition") if options.table else {}
    trials: list[_Trial] = []
    for test in tests:
        trials += _read_trials(test, index_files[test], key_files[test], enrolments)
    return Corpus(_sets(trials, recordings, root), tables=_tables(trials, channel_types))

"""NIST SRE 2008: the short2 enrolments against the short3 and 10sec tests, by gender."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from svtool.corpus import lists
from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance, audio_files
from svtool.corpus.ids import without_audio_suffix
from svtool.corpus.options import CorpusSettings
from svtool.corpus.preparers import Corpus, wrong_root
from svtool.errors import SvtoolError, examples

LAYOUT = (
    "anywhere below ROOT (the lists may be below --lists): the .sph files, short2.trn, "
    "short2-short3.ndx or short2-10sec.ndx, and a key such as NIST_SRE08_short2-short3.trial.key."
)
TESTS = ("short3", "10sec")
ENROLMENTS = lists.Schema(("model", "utterance"), 2, "many")
INDEX = lists.Schema(("model", "gender", "utterance"), 3)
KEY = lists.Schema(("model", "utterance", "channel", "label", "condition"), 4, "many")
# The channel types of the two sides that each of these conditions of the key implies. The only
# other pairing that short2-short3 has is in none of them.
PAIRINGS = {1: "itv-itv", 4: "itv-tel", 5: "tel-mic", 6: "tel-tel"}
OTHER_PAIRING = "tel-itv"


def _side(text: str, path: Path, line: int) -> str:
    """`folder/abcde.sph:A` as the id `abcde-A`."""
    if not (given := re.fullmatch(r"(?:.*/)?([^/:]+):([AB])", text, re.IGNORECASE)):
        raise SvtoolError(
            f"{path}, line {line}: expected `segment.sph:A` or `:B`, but found `{text}`."
        )
    return f"{without_audio_suffix(given[1])}-{given[2].upper()}"


def _rows(files: list[Path], schema: lists.Schema) -> Iterator[tuple[Path, int, tuple[str, ...]]]:
    return ((path, line, row) for path in files for line, row in lists.read_rows(path, schema))


def _key(files: list[Path]) -> dict[tuple[str, str], tuple[str, list[int]]]:
    """Each trial's label and the numbers of its conditions."""
    key = {}
    for path, line, (model, segment, channel, label, flags) in _rows(files, KEY):
        if label.lower() in ("target", "nontarget"):
            numbers = [n for n, flag in enumerate(flags.split("\n"), 1) if flag.upper() == "Y"]
            key[model, _side(f"{segment}:{channel}", path, line)] = label.lower(), numbers
        elif key and line > 1:  # the first line is a header, whatever its words
            raise SvtoolError(f"{path}, line {line}: `{label}` is neither target nor nontarget.")
    return key


def prepare(root: Path, options: CorpusSettings) -> Corpus:
    folder = Path(options.lists or root)
    found = sorted(
        f for f in folder.glob("**/*short2*") if f.is_file() and not f.name.startswith(".")
    )

    def named(pattern: str) -> list[Path]:
        return [file for file in found if re.search(pattern, file.name)]

    recordings = {path.stem: str(path) for path in audio_files(root)}
    tests = [
        test
        for test in TESTS
        if named(rf"short2-{test}\.ndx$") and named(rf"short2-{test}.*\.key$")
    ]
    if not recordings or not tests or not named(r"short2\.trn$"):
        raise wrong_root(root, "NIST SRE 2008", LAYOUT)
    enrolments = {}
    for path, line, (model, rest) in _rows(named(r"short2\.trn$"), ENROLMENTS):
        enrolments[model] = _side(
            rest.split("\n")[-1], path, line
        )  # some copies have a gender between
    types = lists.read_map(options.table, "utterance", "condition") if options.table else {}

    sides: dict[str, dict[str, str]] = defaultdict(dict)  # set: {id: gender}
    tables: dict[str, list[list[str]]] = defaultdict(list)
    models: dict[str, dict[str, str]] = defaultdict(dict)
    for test in tests:
        key = _key(named(rf"short2-{test}.*\.key$"))
        for path, line, (model, gender, text) in _rows(named(rf"short2-{test}\.ndx$"), INDEX):
            side, gender = _side(text, path, line), gender.lower()
            if (model, side) not in key or model not in enrolments or gender not in ("m", "f"):
                raise SvtoolError(
                    f"{path}, line {line}: this trial has no gender, or is not in the key and short2.trn."
                )
            label, numbers = key[model, side]
            pairing = next((PAIRINGS[n] for n in numbers if n in PAIRINGS), OTHER_PAIRING)
            if enrolments[model] in types and side in types:
                pairing = f"{types[enrolments[model]]}-{types[side]}"
            conditions = [f"condition{n}" for n in numbers] + [pairing] * (test == "short3")
            for name, row in {
                f"{gender}/{test}/trials": [model, side, label],
                f"{test}.trials": [model, side, label],
                f"{test}.conditions": [
                    model,
                    side,
                    {"m": "male", "f": "female"}[gender],
                    *conditions,
                ],
            }.items():
                tables[name].append(row)
            models[gender][model] = enrolments[model]
            sides[f"{gender}/{test}"][side] = sides[f"{gender}/short2"][enrolments[model]] = gender

    if missing := sorted({side[:-2] for own in sides.values() for side in own} - set(recordings)):
        raise SvtoolError(
            f"{len(missing)} segments of the lists have no audio below {root}: {examples(missing)}."
        )
    tables |= {
        f"{gender}/short2/models": list(map(list, own.items())) for gender, own in models.items()
    }
    # Model ids are not speaker ids, so the sets are left unlabelled.
    sets = {
        name: [
            Utterance(side, "", Audio(recordings[side[:-2]], channel="AB".index(side[-1])))
            for side in own
        ]
        for name, own in sides.items()
    }
    return Corpus(sets, tables=tables)

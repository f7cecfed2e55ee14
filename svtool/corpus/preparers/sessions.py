"""Corpora whose paths, or a table, give each recording's speaker and session."""

import re
from collections import defaultdict
from pathlib import Path

from svtool.corpus import lists
from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance, audio_files, path_id
from svtool.corpus.ids import without_audio_suffix
from svtool.corpus.options import CorpusSettings
from svtool.errors import SvtoolError

TABLE = lists.Schema(("path", "speaker", "session"), 2)
OTHER_LAYOUTS = "For another layout, give --pattern or --table."


def labelled_files(root: Path, options: CorpusSettings, pattern: str) -> list[Utterance]:
    """The table's files, or those whose path below the root matches the pattern."""
    if options.table:
        rows = lists.read_keyed(options.table, TABLE).items()
        found = [(root / path.replace("\\", "/"), row[0], row[1]) for path, (_, row) in rows]
        if missing := [path for path, *_ in found if not path.is_file()]:
            raise SvtoolError(
                f"{len(missing)} files of {options.table} do not exist, such as {missing[0]}."
            )
    else:
        try:
            compiled = re.compile(options.pattern or pattern, re.IGNORECASE)
        except re.error as error:
            raise SvtoolError(f"--pattern is not a regular expression: {error}.") from None
        if "speaker" not in compiled.groupindex:
            raise SvtoolError(
                "--pattern needs a group (?P<speaker>...), and may have (?P<session>...)."
            )
        matches = (
            (path, compiled.search(path.relative_to(root).as_posix())) for path in audio_files(root)
        )
        found = [
            (path, m["speaker"], m.groupdict().get("session") or "") for path, m in matches if m
        ]

    def name(path: Path) -> str:
        return path_id(path, root) if path.is_relative_to(root) else without_audio_suffix(str(path))

    return [
        Utterance(name(path), speaker, Audio(str(path)), session=session)
        for path, speaker, session in found
    ]


def natural_order(name: str) -> list[tuple[str, int]]:
    """Puts 2 before 10."""
    return [(text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d*)", name.lower())]


def split_by_session(
    utterances: list[Utterance], options: CorpusSettings, speakers: int, train: int, test: int
) -> dict[str, list[Utterance]]:
    """The first speakers who have a session to test: their first sessions train, the next test."""
    speakers = speakers if options.speakers is None else options.speakers
    train, test = options.train_sessions or train, options.test_sessions or test
    sessions = defaultdict(set)
    for u in utterances:
        sessions[u.speaker].add(u.session)
    chosen = sorted((s for s in sessions if len(sessions[s]) > train), key=natural_order)[
        : speakers or None
    ]
    if len(chosen) < 2:
        raise SvtoolError(
            f"Fewer than two speakers have over {train} sessions. Lower --train-sessions."
        )
    place = {
        (s, name): i
        for s in chosen
        for i, name in enumerate(sorted(sessions[s], key=natural_order))
    }
    return {
        part: [u for u in utterances if place.get((u.speaker, u.session)) in wanted]
        for part, wanted in (("train", range(train)), ("test", range(train, train + test)))
    }

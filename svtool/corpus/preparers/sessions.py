"""Corpora whose paths, or a table, give each recording's speaker and session."""

import re
from pathlib import Path

from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance, audio_files, path_id, report_passed_over, speaker_name
from svtool.corpus.options import CorpusSettings
from svtool.corpus.preparers.manifests import read_manifest
from svtool.corpus.sessions import sessions_by_speaker
from svtool.errors import SvtoolError

OTHER_LAYOUTS = "For another layout, give --pattern or --table."


def _files_matching(root: Path, pattern: str) -> list[Utterance]:
    try:
        compiled = re.compile(pattern, re.IGNORECASE)
    except re.error as error:
        raise SvtoolError(f"--pattern is not a regular expression: {error}.") from None
    if "speaker" not in compiled.groupindex:
        raise SvtoolError(
            "--pattern needs a group (?P<speaker>...), and may have (?P<session>...)."
        )
    utterances, others = [], []
    for path in audio_files(root):
        match = compiled.search(path.relative_to(root).as_posix())
        if match:
            session = match.groupdict().get("session") or ""
            audio = Audio(str(path))
            speaker = speaker_name(match["speaker"])
            utterances.append(Utterance(path_id(path, root), speaker, audio, session=session))
        else:
            others.append(path)
    report_passed_over(others, root, "whose paths do not match the pattern")
    return utterances


def labelled_files(root: Path, options: CorpusSettings, default_pattern: str) -> list[Utterance]:
    """The files of --table; or else those whose path below the root matches a pattern.

    Args:
        root: The corpus's folder.
        options: May give a table or a pattern.
        default_pattern: The corpus's usual layout, with groups named `speaker` and `session`.
    """
    if options.table:
        return read_manifest(options.table, root)
    return _files_matching(root, options.pattern or default_pattern)


def natural_order(name: str) -> list[tuple[str, int]]:
    """A key for sorting names by the values of their numbers, so that 2 comes before 10."""
    return [(text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d*)", name.lower())]


def split_by_session(
    utterances: list[Utterance],
    options: CorpusSettings,
    speakers: int,
    train_sessions: int,
    test_sessions: int,
) -> dict[str, list[Utterance]]:
    """The sets `train` and `test`: each speaker's first sessions train, and the next ones test.

    Args:
        utterances: The whole corpus.
        options: May override each of the three numbers.
        speakers: How many to take, of the first who have a session to test; 0 for all.
        train_sessions: How many of each speaker's sessions train.
        test_sessions: How many test, at most.
    """
    if options.speakers is not None:
        speakers = options.speakers
    train_sessions = options.train_sessions or train_sessions
    test_sessions = options.test_sessions or test_sessions

    sessions = sessions_by_speaker(utterances)
    testable = [speaker for speaker in sessions if len(sessions[speaker]) > train_sessions]
    chosen = sorted(testable, key=natural_order)[: speakers or None]
    if len(chosen) < 2:
        raise SvtoolError(
            f"Fewer than two speakers have over {train_sessions} sessions. Lower --train-sessions."
        )

    train: set[tuple[str, str]] = set()
    test: set[tuple[str, str]] = set()
    for speaker in chosen:
        ordered = [(speaker, session) for session in sorted(sessions[speaker], key=natural_order)]
        train.update(ordered[:train_sessions])
        test.update(ordered[train_sessions : train_sessions + test_sessions])
    return {
        "train": [u for u in utterances if (u.speaker, u.session) in train],
        "test": [u for u in utterances if (u.speaker, u.session) in test],
    }

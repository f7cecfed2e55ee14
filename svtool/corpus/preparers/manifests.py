"""Lists that name each utterance's file and speaker: tables, NeMo's JSON lines, and RTTM.

A table may be our own `path speaker session`, Common Voice's or SpeechBrain's.
"""

import json
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from svtool.corpus import lists
from svtool.corpus.audio import Audio, open_recording
from svtool.corpus.data import GENDERS, Utterance, audio_files, is_time_span, path_id, speaker_name
from svtool.corpus.ids import without_audio_suffix
from svtool.corpus.schema import Schema
from svtool.corpus.turns import (
    NUMBERED_SPEAKER,
    are_numbered_in_each_recording,
    is_rttm,
    read_rttm,
    rttm_word,
)
from svtool.errors import SvtoolError, UnusableAudio
from svtool.paths import PathLike
from svtool.text import read_lines

log = logging.getLogger(__name__)

TABLE = Schema(
    ("path", "speaker", "session"),
    required=2,
    named_only=("utterance", "start", "end", "duration", "gender"),
)
# SpeechBrain's stand-in for the corpus's folder.
ROOT_VARIABLE = re.compile(r"^(\$\{?data_root\}?|\{data_root\})/")
CLIPS_FOLDER = "clips"  # where Common Voice keeps the files that it names


@dataclass(frozen=True)
class _Entry:
    """One line of a manifest. Its times are in seconds."""

    line: int
    file: Path
    speaker: str
    session: str = ""
    id: str = ""
    gender: str = ""
    start: float = 0.0
    end: float | None = None
    channel: int | None = None


def _file(name: str, root: Path, manifest: PathLike, line: int) -> Path:
    relative = ROOT_VARIABLE.sub("", name.replace("\\", "/"))
    for folder in (root, root / CLIPS_FOLDER, Path(manifest).parent):
        if (folder / relative).is_file():
            return folder / relative
    raise SvtoolError(f"{manifest}, line {line}: {root / relative} does not exist.")


def _samples_to_seconds(entries: list[_Entry], table: PathLike) -> list[_Entry]:
    rates = {}
    for file in dict.fromkeys(entry.file for entry in entries):
        try:
            with open_recording(Audio(str(file))) as sound:
                rates[file] = sound.samplerate
        except UnusableAudio as reason:
            raise SvtoolError(f"{table} counts samples of {file}, which is {reason}.") from reason
    return [
        replace(
            each, start=each.start / rates[each.file], end=each.end and each.end / rates[each.file]
        )
        for each in entries
    ]


def _table_entries(table: PathLike, root: Path) -> list[_Entry]:
    """Spans are in seconds. SpeechBrain's count samples, and are far longer than their `duration`."""
    entries, are_samples = [], False
    for line, row in lists.read_rows(table, TABLE):
        name, speaker, session, utterance, start_text, end_text, duration_text, gender = row
        start = lists.number(start_text, table, line) if start_text else 0.0
        end = lists.number(end_text, table, line) if end_text else None
        if duration_text and start_text:
            duration = lists.number(duration_text, table, line)
            end = start + duration if end is None else end
            are_samples |= end - start > 100 * duration
        gender = GENDERS.get(gender.lower().partition("_")[0], "")  # as in `male_masculine`
        file = _file(name, root, table, line)
        entries.append(_Entry(line, file, speaker, session, utterance, gender, start, end))
    return _samples_to_seconds(entries, table) if are_samples else entries


def _nemo_entries(manifest: PathLike, root: Path) -> Iterator[_Entry]:
    for line, text in read_lines(manifest):
        try:
            record = json.loads(text)
            name = str(record["audio_filepath"])
            speaker = str(record["label"] if "label" in record else record["speaker"])
            start = float(record.get("offset") or 0)
            # Without an offset, the duration is only that of the whole file.
            is_span = record.get("offset") is not None and record.get("duration")
            end = start + float(record["duration"]) if is_span else None
        except (ValueError, KeyError, TypeError):
            raise SvtoolError(
                f"{manifest}, line {line}: expected a JSON object with audio_filepath and label."
            ) from None
        yield _Entry(line, _file(name, root, manifest, line), speaker, start=start, end=end)


def _rttm_entries(rttm: PathLike, root: Path) -> Iterator[_Entry]:
    """A recording is named by its file's stem, or by its id below the root."""
    files = defaultdict(list)
    for file in audio_files(root):
        for name in {path_id(file, root), without_audio_suffix(file.name)}:
            files[rttm_word(speaker_name(name))].append(file)
    turns = read_rttm(rttm)
    are_local = are_numbered_in_each_recording(turns)
    if are_local:
        log.info("%s numbers the speakers of each recording, so they get its name in front.", rttm)
    for turn in turns:
        if len(files[turn.recording]) != 1:
            found = "several files" if files[turn.recording] else "no file"
            raise SvtoolError(f"{rttm}, line {turn.line}: {root} has {found} for {turn.recording}.")
        speaker = turn.speaker
        if are_local and NUMBERED_SPEAKER.fullmatch(speaker):
            speaker = f"{turn.recording}-{speaker}"
        (file,) = files[turn.recording]
        yield _Entry(turn.line, file, speaker, start=turn.start, end=turn.end, channel=turn.channel)


def _entries(manifest: PathLike, root: Path) -> list[_Entry]:
    _, first_line = next(read_lines(manifest), (0, ""))
    if first_line.startswith("{") and not ROOT_VARIABLE.match(first_line):
        return list(_nemo_entries(manifest, root))
    if is_rttm(manifest):
        return list(_rttm_entries(manifest, root))
    return _table_entries(manifest, root)


def read_manifest(manifest: PathLike, root: Path) -> list[Utterance]:
    """The utterances that a manifest lists. One that is given no id is named after its file."""
    entries = _entries(manifest, root)
    spans_in = Counter(file for file, *_ in {(e.file, e.start, e.end, e.channel) for e in entries})
    utterances: dict[str, tuple[int, Utterance]] = {}
    for entry in entries:
        if not is_time_span(entry.start, entry.end):
            raise SvtoolError(f"{manifest}, line {entry.line}: its start and end are no time span.")
        file, name = entry.file, entry.id
        if not name:
            name = (
                path_id(file, root)
                if file.is_relative_to(root)
                else without_audio_suffix(str(file))
            )
            if spans_in[file] > 1:
                side = "" if entry.channel is None else f"-{entry.channel + 1}"
                name += f"{side}-{round(1000 * entry.start):08}-{round(1000 * (entry.end or 0)):08}"
        audio = Audio(str(file), channel=entry.channel, start=entry.start, end=entry.end)
        utterance = Utterance(name, speaker_name(entry.speaker), audio, entry.gender, entry.session)
        first_line, first = utterances.setdefault(name, (entry.line, utterance))
        if first != utterance:
            raise SvtoolError(
                f"{manifest} gives {name} two meanings, on lines {first_line} and {entry.line}. Keep one."
            )
    return [utterance for _, utterance in utterances.values()]

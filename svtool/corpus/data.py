"""DATA: a Kaldi data directory, or a folder of audio with one sub-folder per speaker or none."""

import logging
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from svtool.corpus import lists
from svtool.corpus.audio import Audio
from svtool.corpus.ids import side_id, without_audio_suffix
from svtool.corpus.schema import Schema
from svtool.corpus.sources import file_of
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike

log = logging.getLogger(__name__)

WAV_SCP = Schema(("utterance", "path"), required=2, last="text")
SEGMENTS = Schema(("utterance", "recording", "start", "end", "channel"), required=4)
SPK2UTT = Schema(("model", "utterance"), required=2, last="many", named_only=("channel",))
SPK2GENDER = Schema(("speaker", "gender"), required=2)
LIST_NAMES = ("wav.scp", "utt2spk", "spk2utt", "spk2gender", "segments", "utt2session")
FOLDER_LISTS = ("spk2gender", "utt2session", "trials")  # that a folder of audio may have
PASSED_OVER_NAMED = 5

GENDERS = {"m": "m", "male": "m", "f": "f", "female": "f"}  # as a list may write them
GENDER_WORDS = {"f": "female", "m": "male"}

END_OF_RECORDING = -1  # as the end of a segment
LATEST_SECONDS = 1e9  # of a segment's times
SEGMENT_CHANNELS = {"a": "0", "b": "1"}  # Kaldi counts a segment's channel from 0

# Control characters, the quote, and the surrogates that stand for bytes that are not UTF-8.
UNLISTABLE_CHARACTER = re.compile('[\x00-\x1f"\ud800-\udfff]')

# Takes the id of an utterance that a list leaves unusable, and what is wrong.
ProblemHandler = Callable[[str, str], None]


@dataclass(frozen=True)
class Utterance:
    """A stretch of one speaker's audio, and its labels. A label that is not known is empty.

    Attributes:
        id: Its name, which is unique in its data directory.
        speaker: Who speaks.
        audio: Where its samples are.
        gender: "m" or "f".
        session: The occasion of the recording. Two speakers may use the same name.
    """

    id: str
    speaker: str
    audio: Audio
    gender: str = ""
    session: str = ""

    @property
    def session_or_id(self) -> str:
        """Its session, where an utterance with no known session is a session to itself."""
        return self.session or self.id


def speaker_name(text: str) -> str:
    """A name in composed Unicode. macOS writes the same `José` with a separate accent."""
    return unicodedata.normalize("NFC", text)


def speakers_of(utterances: Iterable[Utterance]) -> set[str]:
    """The distinct speakers of the utterances that have one."""
    return {utterance.speaker for utterance in utterances if utterance.speaker}


def ids_by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[str]]:
    """The ids of each speaker's utterances, in the order given."""
    ids: dict[str, list[str]] = {}
    for utterance in utterances:
        ids.setdefault(utterance.speaker, []).append(utterance.id)
    return ids


def _refuse_folder(error: OSError) -> None:
    raise SvtoolError(f"Cannot list {error.filename}: {error.strerror}.")


def files_below(folder: Path) -> Iterator[Path]:
    """Every file below the folder, through links too. Hidden files, such as `._*`, are left out."""
    visited = set()  # links may form a loop
    for parent, subfolders, names in os.walk(folder, followlinks=True, onerror=_refuse_folder):
        visited.add(os.path.realpath(parent))
        # os.walk enters only the folders that are left in this list.
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith((".", "__MACOSX"))
            and os.path.realpath(Path(parent, name)) not in visited
        )
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def is_audio_name(path: Path) -> bool:
    """Whether the file has the extension of a recording."""
    return without_audio_suffix(path.name) != path.name


def audio_files(folder: Path) -> Iterator[Path]:
    """Every audio file below the folder, by its extension."""
    return filter(is_audio_name, files_below(folder))


def report_passed_over(files: Sequence[Path], folder: Path, why: str) -> None:
    """Counts and names the files below a folder that give no utterance."""
    if files:
        names = examples((file.relative_to(folder) for file in files), most=PASSED_OVER_NAMED)
        log.warning("Passed over %s files of %s, %s: %s.", f"{len(files):,}", folder, why, names)


def path_id(path: Path, root: Path) -> str:
    """A file's utterance id: its path below the root, less the audio extension."""
    name = without_audio_suffix("/".join(path.parts[len(root.parts) :]))
    if UNLISTABLE_CHARACTER.search(name):
        raise SvtoolError(f"{str(path)!r} has a name that no list can hold. Rename it.")
    return name


def _folder_utterances(folder: Path) -> list[Utterance]:
    """An utterance for each file. The first sub-folder is its speaker, and the rest its session."""
    utterances: dict[str, Utterance] = {}
    others = []
    for path in files_below(folder):
        if not is_audio_name(path):
            if path.parent != folder or path.name not in FOLDER_LISTS:
                others.append(path)
            continue
        name = path_id(path, folder)
        if name in utterances:
            raise SvtoolError(
                f"{utterances[name].audio.location} and {path} would both be {name}. Keep one."
            )
        subfolders = name.split("/")[:-1]
        speaker = subfolders[0] if subfolders else ""
        session = "/".join(subfolders[1:])
        utterances[name] = Utterance(name, speaker, Audio(str(path)), session=session)
    report_passed_over(others, folder, "whose extensions are not those of audio")
    if not utterances:
        raise SvtoolError(
            f"{folder} has no wav.scp and no audio. DATA is a Kaldi data directory, or a folder "
            "with one sub-folder of recordings per speaker."
        )
    return list(utterances.values())


def _resolve_path(entry: str, folder: Path) -> str:
    """Kaldi reads a relative path from the working directory; people also mean the list's."""
    path = os.path.expanduser(entry)
    if os.path.isabs(path) or os.path.exists(file_of(path)):
        return path
    beside_list = str(folder / path)
    if os.path.exists(file_of(beside_list)):
        return beside_list
    return path


def _read_wav_scp(folder: Path, allow_commands: bool) -> dict[str, Audio]:
    wav_scp = folder / "wav.scp"
    recordings = {}
    for name, (line, (entry,)) in lists.read_keyed(wav_scp, WAV_SCP).items():
        if not entry.endswith("|"):
            recordings[name] = Audio(_resolve_path(entry, folder))
        elif allow_commands:
            recordings[name] = Audio(entry.removesuffix("|").strip(), command=True)
        else:
            raise SvtoolError(
                f"{wav_scp}, line {line}: {name} is a command, and a list is not a "
                "program. If you trust it, pass --allow-commands."
            )
    if not recordings:
        raise SvtoolError(f"{wav_scp} lists no recordings.")
    return recordings


def is_time_span(start: float, end: float | None) -> bool:
    """Whether these seconds can be those of a segment. None is the end of the recording."""
    if end is None:
        return 0 <= start < LATEST_SECONDS
    return 0 <= start < end < LATEST_SECONDS


def _read_segments(
    path: Path, recordings: dict[str, Audio], on_problem: ProblemHandler | None
) -> dict[str, Audio]:
    segments = {}
    for name, (line, fields) in lists.read_keyed(path, SEGMENTS).items():
        recording, start_text, end_text, channel = fields
        start = lists.number(start_text, path, line)
        listed_end = lists.number(end_text, path, line)
        end = None if listed_end == END_OF_RECORDING else listed_end
        channel = SEGMENT_CHANNELS.get(channel.lower(), channel)
        if recording not in recordings:
            problem = f"the recording {recording} is not in wav.scp"
        elif not is_time_span(start, end):
            problem = f"{start_text} to {end_text} is not a time span"
        elif not re.fullmatch(r"\d{0,3}", channel):
            problem = f"the channel is 0, 1, ..., A or B; not {channel}"
        else:
            segments[name] = replace(
                recordings[recording],
                channel=int(channel) if channel else None,
                start=start,
                end=end,
            )
            continue
        message = f"{path}, line {line}: {problem}."
        if on_problem is None:
            raise SvtoolError(message)
        on_problem(name, message)
    return segments


def read_groups(path: PathLike) -> dict[str, list[str]]:
    """Each name's distinct utterances, from lines of `name utterance ...`, as in spk2utt.

    A name may take several lines. If a column `side` names any but A, the ids are of the sides.
    """
    groups: dict[str, list[str]] = {}
    rows = [row for _, row in lists.read_rows(path, SPK2UTT)]
    has_sides = any(side.lower() not in ("", "a") for _, _, side in rows)
    for name, members, side in rows:
        ids = [side_id(members, side)] if has_sides else lists.split_many(members)
        groups.setdefault(name, []).extend(ids)
    return {name: list(dict.fromkeys(members)) for name, members in groups.items()}


def _read_speakers(folder: Path) -> dict[str, str] | None:
    """Each utterance's speaker, from utt2spk or else spk2utt. None if there is neither."""
    if (folder / "utt2spk").exists():
        return lists.read_map(folder / "utt2spk", "utterance", "speaker")
    if not (folder / "spk2utt").exists():
        return None
    speakers: dict[str, str] = {}
    for speaker, members in read_groups(folder / "spk2utt").items():
        for name in members:
            if speakers.setdefault(name, speaker) != speaker:
                raise SvtoolError(
                    f"{folder / 'spk2utt'} gives {name} to {speakers[name]} and to {speaker}."
                )
    return speakers


def _report_incomplete(
    names: Set[str], lack: str, folder: Path, on_problem: ProblemHandler | None
) -> None:
    if on_problem is not None:
        for name in sorted(names):
            on_problem(name, f"it has {lack}")
    elif names:
        raise SvtoolError(
            f"{len(names)} utterances of {folder} have {lack}: {examples(sorted(names))}.\n"
            "`svtool validate-data --fix` writes a copy without them."
        )


def _kaldi_utterances(
    folder: Path, allow_commands: bool, on_problem: ProblemHandler | None
) -> list[Utterance]:
    audio_by_id = _read_wav_scp(folder, allow_commands)
    if (folder / "segments").exists():
        audio_by_id = _read_segments(folder / "segments", audio_by_id, on_problem)
        if not audio_by_id and on_problem is None:
            raise SvtoolError(f"{folder / 'segments'} lists no segments.")
    speakers = _read_speakers(folder)
    if speakers is None:
        return [Utterance(name, "", audio) for name, audio in audio_by_id.items()]
    _report_incomplete(audio_by_id.keys() - speakers, "no speaker in utt2spk", folder, on_problem)
    _report_incomplete(speakers.keys() - audio_by_id, "no audio", folder, on_problem)
    return [
        Utterance(name, speakers[name], audio)
        for name, audio in audio_by_id.items()
        if name in speakers
    ]


def read_genders(path: PathLike) -> dict[str, str]:
    """Each speaker's gender, as "m" or "f", from a list such as spk2gender."""
    genders = {}
    for speaker, (line, (word,)) in lists.read_keyed(path, SPK2GENDER).items():
        if word.lower() not in GENDERS:
            raise SvtoolError(f"{path}, line {line}: the gender is m or f; not {word}.")
        genders[speaker_name(speaker)] = GENDERS[word.lower()]
    return genders


def read_data(
    path: PathLike, allow_commands: bool = False, on_problem: ProblemHandler | None = None
) -> list[Utterance]:
    """The utterances of DATA, ordered by id. No audio is opened.

    Args:
        path: A Kaldi data directory, or a folder of audio.
        allow_commands: Whether wav.scp may have entries that end in `|`. They are not run here.
        on_problem: Is told of each utterance that the lists leave unusable, which is then left
            out. Without it, such an utterance is an error.
    """
    folder = Path(path)
    if not folder.is_dir():
        cause = "is a file" if folder.exists() else "does not exist"
        raise SvtoolError(f"{path} {cause}. DATA is a Kaldi data directory or a folder of audio.")
    if (folder / "wav.scp").exists():
        utterances = _kaldi_utterances(folder, allow_commands, on_problem)
    else:
        utterances = _folder_utterances(folder)
    utterances = [
        u if u.speaker.isascii() else replace(u, speaker=speaker_name(u.speaker))
        for u in utterances
    ]
    if (folder / "spk2gender").exists():
        genders = read_genders(folder / "spk2gender")
        utterances = [replace(u, gender=genders.get(u.speaker, "")) for u in utterances]
    if (folder / "utt2session").exists():
        sessions = lists.read_map(folder / "utt2session", "utterance", "session")
        utterances = [replace(u, session=sessions.get(u.id, "")) for u in utterances]
    return sorted(utterances, key=lambda utterance: utterance.id)


def by_recording(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    """Runs of consecutive utterances from one recording, so that it is opened once for them all."""
    runs = groupby(utterances, key=lambda utterance: utterance.audio.location)
    return [list(run) for _, run in runs]

"""DATA: a Kaldi data directory, or a folder of audio with one sub-folder per speaker or none."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from svtool.corpus import lists
from svtool.corpus.audio import Audio
from svtool.corpus.ids import without_audio_suffix
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike

WAV_SCP = lists.Schema(("utterance", "path"), 2, "text")
SEGMENTS = lists.Schema(("utterance", "recording", "start", "end", "channel"), 4)
SPK2UTT = lists.Schema(("model", "utterance"), 2, "many")
LIST_NAMES = ("wav.scp", "utt2spk", "spk2utt", "spk2gender", "segments", "utt2session")
GENDERS = {"m": "m", "male": "m", "f": "f", "female": "f"}

# Takes the id of an utterance that a list leaves unusable, and what is wrong.
Complaint = Callable[[str, str], None]


@dataclass(frozen=True)
class Utterance:
    id: str
    speaker: str  # empty if unlabelled
    audio: Audio
    gender: str = ""
    session: str = ""  # the occasion of the recording, where it is known


def _refuse(_: str, message: str) -> None:
    raise SvtoolError(message)


def audio_files(folder: Path) -> Iterator[Path]:
    """Every audio file below the folder. Hidden files, such as `._*`, are not audio."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_unlistable):
        seen.add(os.path.realpath(parent))
        kept = (name for name in folders if not name.startswith((".", "__MACOSX")))
        folders[:] = sorted(n for n in kept if os.path.realpath(Path(parent, n)) not in seen)
        for name in sorted(names):
            if not name.startswith(".") and without_audio_suffix(name) != name:
                yield Path(parent, name)


def _unlistable(error: OSError) -> None:
    raise SvtoolError(f"Cannot list {error.filename}: {error.strerror}.")


def path_id(path: Path, root: Path) -> str:
    name = without_audio_suffix("/".join(path.parts[len(root.parts) :]))
    if re.search('[\x00-\x1f"\ud800-\udfff]', name):
        raise SvtoolError(f"{str(path)!r} has a name that no list can hold. Rename it.")
    return name


def _folder_utterances(folder: Path) -> list[Utterance]:
    found: dict[str, Utterance] = {}
    for path in audio_files(folder):
        name = path_id(path, folder)
        speaker, *deeper = name.split("/")
        if name in found:
            raise SvtoolError(
                f"{found[name].audio.location} and {path} would both be {name}. Keep one."
            )
        found[name] = Utterance(
            name, speaker if deeper else "", Audio(str(path)), session="/".join(deeper[:-1])
        )
    if not found:
        raise SvtoolError(
            f"{folder} has no wav.scp and no audio. DATA is a Kaldi data directory, or a folder "
            "with one sub-folder of recordings per speaker."
        )
    return list(found.values())


def _recordings(folder: Path, allow_commands: bool) -> dict[str, Audio]:
    recordings = {}
    for name, (line, (entry,)) in lists.read_keyed(folder / "wav.scp", WAV_SCP).items():
        if not entry.endswith("|"):
            # Kaldi reads a relative path from the working directory; people also mean the list's.
            path = os.path.expanduser(entry)
            beside = (
                not os.path.isabs(path) and not os.path.exists(path) and (folder / path).exists()
            )
            recordings[name] = Audio(str(folder / path) if beside else path)
        elif allow_commands:
            recordings[name] = Audio(entry[:-1].strip(), command=True)
        else:
            raise SvtoolError(
                f"{folder / 'wav.scp'}, line {line}: {name} is a command, and a list is not a "
                "program. If you trust it, pass --allow-commands."
            )
    if not recordings:
        raise SvtoolError(f"{folder / 'wav.scp'} lists no recordings.")
    return recordings


def _segments(path: Path, recordings: dict[str, Audio], complain: Complaint) -> dict[str, Audio]:
    segments = {}
    for name, (line, (recording, *times, side)) in lists.read_keyed(path, SEGMENTS).items():
        start, end = (lists.number(time, path, line) for time in times)
        side = {"a": "0", "b": "1"}.get(side.lower(), side)  # Kaldi counts these from 0
        if recording not in recordings:
            complain(name, f"{path}, line {line}: the recording {recording} is not in wav.scp.")
        elif not (0 <= start < end < 1e9 or (0 <= start < 1e9 and end == -1)):
            complain(name, f"{path}, line {line}: {' to '.join(times)} is not a time span.")
        elif not re.fullmatch(r"\d{0,3}", side):
            complain(name, f"{path}, line {line}: the channel is 0, 1, ..., A or B; not {side}.")
        else:
            channel, stop = int(side) if side else None, None if end == -1 else end
            segments[name] = replace(recordings[recording], channel=channel, start=start, end=stop)
    return segments


def read_groups(path: PathLike) -> dict[str, list[str]]:
    """Lines of `name utterance ...`, as in spk2utt. A name may take several lines."""
    groups: dict[str, dict[str, None]] = {}
    for _, (name, members) in lists.read_rows(path, SPK2UTT):
        groups.setdefault(name, {}).update(dict.fromkeys(filter(None, members.split("\n"))))
    return {name: list(members) for name, members in groups.items()}


def _speakers(folder: Path) -> dict[str, str] | None:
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


def _kaldi_utterances(folder: Path, allow_commands: bool, complain: Complaint) -> list[Utterance]:
    audio = _recordings(folder, allow_commands)
    if (folder / "segments").exists():
        audio = _segments(folder / "segments", audio, complain)
    if (speakers := _speakers(folder)) is None:
        return [Utterance(name, "", place) for name, place in audio.items()]
    for names, lack in (
        (audio.keys() - speakers, "no speaker in utt2spk"),
        (speakers.keys() - audio, "no audio"),
    ):
        if names and complain is _refuse:
            raise SvtoolError(
                f"{len(names)} utterances of {folder} have {lack}: {examples(sorted(names))}.\n"
                "`svtool validate-data --fix` writes a copy without them."
            )
        for name in sorted(names):
            complain(name, f"it has {lack}")
    return [
        Utterance(name, speakers[name], place) for name, place in audio.items() if name in speakers
    ]


def read_genders(path: PathLike) -> dict[str, str]:
    genders = {}
    for speaker, (line, (word,)) in lists.read_keyed(
        path, lists.Schema(("speaker", "gender"), 2)
    ).items():
        if word.lower() not in GENDERS:
            raise SvtoolError(f"{path}, line {line}: the gender is m or f; not {word}.")
        genders[speaker] = GENDERS[word.lower()]
    return genders


def read_data(
    path: PathLike, allow_commands: bool = False, complain: Complaint = _refuse
) -> list[Utterance]:
    """The utterances, ordered by id."""
    folder = Path(path)
    if not folder.is_dir():
        cause = "is a file" if folder.exists() else "does not exist"
        raise SvtoolError(f"{path} {cause}. DATA is a Kaldi data directory or a folder of audio.")
    if (folder / "wav.scp").exists():
        utterances = _kaldi_utterances(folder, allow_commands, complain)
    else:
        utterances = _folder_utterances(folder)
    if (folder / "spk2gender").exists():
        genders = read_genders(folder / "spk2gender")
        utterances = [replace(u, gender=genders.get(u.speaker, "")) for u in utterances]
    if (folder / "utt2session").exists():
        sessions = lists.read_map(folder / "utt2session", "utterance", "session")
        utterances = [replace(u, session=sessions.get(u.id, "")) for u in utterances]
    return sorted(utterances, key=lambda utterance: utterance.id)


def by_recording(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    """Runs of utterances from one recording, which is then opened or decoded once for them all."""
    runs: list[list[Utterance]] = []
    for utterance in utterances:
        if runs and runs[-1][0].audio.location == utterance.audio.location:
            runs[-1].append(utterance)
        else:
            runs.append([utterance])
    return runs

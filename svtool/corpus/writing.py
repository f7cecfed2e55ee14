"""Writing Kaldi data directories."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from svtool.corpus.audio import Audio, exact_end
from svtool.corpus.data import END_OF_RECORDING, LIST_NAMES, Utterance, audio_files, ids_by_speaker
from svtool.corpus.lists import format_rows, quoted
from svtool.errors import SvtoolError
from svtool.output import in_the_way, is_forced
from svtool.output_folder import made_by, write_folder
from svtool.paths import PathLike


def _wav_scp_entry(audio: Audio) -> str:
    return f"{audio.location} |" if audio.command else os.path.abspath(audio.location)


def _wav_scp_line(name: str, entry: str) -> str:
    return f"{quoted(name)} {entry}\n"  # the entry is the rest of the line, so it needs no quotes


def _is_whole_recording(audio: Audio) -> bool:
    return audio.channel is None and audio.start == 0 and audio.end is None


def _audio_lists(utterances: Sequence[Utterance]) -> dict[str, str]:
    """The text of wav.scp, and of segments if any utterance is only part of its recording."""
    if all(_is_whole_recording(u.audio) for u in utterances):
        lines = (_wav_scp_line(u.id, _wav_scp_entry(u.audio)) for u in utterances)
        return {"wav.scp": "".join(lines)}
    recording_ids: dict[str, str] = {}  # by wav.scp entry
    segments = []
    for utterance in utterances:
        audio = utterance.audio
        # A recording takes the id of its first utterance, which no other recording can have.
        recording_id = recording_ids.setdefault(_wav_scp_entry(audio), utterance.id)
        # Kaldi's validate_data_dir.sh takes no end of -1, so that is only for an unknown length.
        row = [utterance.id, recording_id, audio.start, exact_end(audio) or END_OF_RECORDING]
        if isinstance(audio.channel, int):
            row.append(audio.channel)
        segments.append(row)
    wav_scp = "".join(_wav_scp_line(name, entry) for entry, name in recording_ids.items())
    return {"wav.scp": wav_scp, "segments": format_rows(segments)}


def _label_lists(utterances: Sequence[Utterance]) -> dict[str, str]:
    """The text of the lists of speakers, genders and sessions, if the utterances are labelled."""
    unlabelled = [u.id for u in utterances if not u.speaker]
    if len(unlabelled) == len(utterances):
        return {}
    if unlabelled:
        raise SvtoolError(
            f"{unlabelled[0]} has no speaker, as other utterances do. Give it one, or leave it out."
        )
    groups = sorted(ids_by_speaker(utterances).items())
    genders = {u.speaker: u.gender for u in utterances if u.gender}
    return {
        "utt2spk": format_rows((u.id, u.speaker) for u in utterances),
        "spk2utt": format_rows([speaker, *ids] for speaker, ids in groups),
        "spk2gender": format_rows(sorted(genders.items())),
        "utt2session": format_rows((u.id, u.session) for u in utterances if u.session),
    }


def data_lists(utterances: Sequence[Utterance]) -> dict[str, bytes]:
    """The files of a data directory, by name: in order of id, and with absolute paths."""
    ordered = sorted(utterances, key=lambda utterance: utterance.id)
    for first, second in pairwise(ordered):
        if first.id == second.id:
            raise SvtoolError(
                f"{first.audio.location} and {second.audio.location} would both be {first.id}."
            )
    texts = _audio_lists(ordered) | _label_lists(ordered)
    return {name: text.encode() for name, text in texts.items() if text}


def require_no_audio_folder(path: PathLike, command: str) -> None:
    """Refuses to write lists in a user's folder of recordings, which they would hide."""
    folder = Path(path)
    if not folder.is_dir() or (folder / "wav.scp").exists() or made_by(folder, command):
        return
    if not is_forced() and any(audio_files(folder)):
        raise in_the_way(path, "is a folder of recordings, which lists in it would hide")


def write_data(path: PathLike, command: str, utterances: Sequence[Utterance]) -> None:
    """Writes a data directory, in place of any that the command of this name wrote there."""
    if not utterances:
        raise SvtoolError(f"No utterance is left for {path}.")
    require_no_audio_folder(path, command)
    write_folder(path, command, data_lists(utterances), conflicting=LIST_NAMES)

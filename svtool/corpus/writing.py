"""Writing Kaldi data directories."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

from svtool.corpus.audio import Audio
from svtool.corpus.data import END_OF_RECORDING, LIST_NAMES, Utterance, ids_by_speaker
from svtool.corpus.lists import format_rows, quoted
from svtool.errors import SvtoolError
from svtool.output import writing_text
from svtool.paths import PathLike


def holds_bytes(path: Path, content: bytes) -> bool:
    """Whether the file has this content. Writing it again would make later stages look stale."""
    return path.is_file() and path.read_bytes() == content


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
        end = END_OF_RECORDING if audio.end is None else audio.end
        row = [utterance.id, recording_id, audio.start, end]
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


def write_data(path: PathLike, utterances: Sequence[Utterance]) -> None:
    """Writes a data directory, in order of id and with absolute paths.

    No list takes its name until all are written. A list that would not change is left alone, and
    one that these utterances do not need is removed.
    """
    if not utterances:
        raise SvtoolError(f"No utterance is left for {path}.")
    ordered = sorted(utterances, key=lambda utterance: utterance.id)
    for first, second in pairwise(ordered):
        if first.id == second.id:
            raise SvtoolError(
                f"{first.audio.location} and {second.audio.location} would both be {first.id}."
            )
    folder = Path(path)
    texts = _audio_lists(ordered) | _label_lists(ordered)
    with ExitStack() as renames:
        for name, text in texts.items():
            if text and not holds_bytes(folder / name, text.encode()):
                file = renames.enter_context(writing_text(folder / name))
                file.write(text)
                file.flush()  # so that a full disk fails before any list is renamed
    for name in LIST_NAMES:
        if not texts.get(name):
            (folder / name).unlink(missing_ok=True)

"""Writing Kaldi data directories."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

from svtool.corpus.audio import Audio
from svtool.corpus.data import LIST_NAMES, Utterance
from svtool.corpus.lists import format_rows, quoted
from svtool.errors import SvtoolError
from svtool.output import writing_text
from svtool.paths import PathLike


def _entry(audio: Audio) -> str:
    return f"{audio.location} |" if audio.command else os.path.abspath(audio.location)


def _audio_lists(utterances: Sequence[Utterance]) -> dict[str, str]:
    whole = all(u.audio == Audio(u.audio.location, u.audio.command) for u in utterances)
    if whole:
        return {"wav.scp": "".join(f"{quoted(u.id)} {_entry(u.audio)}\n" for u in utterances)}
    # A recording takes the name of its first utterance, which no other recording can have.
    names: dict[str, str] = {}
    rows = []
    for u in utterances:
        side = [u.audio.channel] if isinstance(u.audio.channel, int) else []
        end = -1 if u.audio.end is None else u.audio.end
        rows.append([u.id, names.setdefault(_entry(u.audio), u.id), u.audio.start, end, *side])
    recordings = "".join(f"{quoted(name)} {entry}\n" for entry, name in names.items())
    return {"wav.scp": recordings, "segments": format_rows(rows)}


def _label_lists(utterances: Sequence[Utterance]) -> dict[str, str]:
    if not any(u.speaker for u in utterances):
        return {}
    if unlabelled := [u.id for u in utterances if not u.speaker]:
        raise SvtoolError(
            f"{unlabelled[0]} has no speaker, as other utterances do. Give it one, or leave it out."
        )
    members = defaultdict(list)
    for u in utterances:
        members[u.speaker].append(u.id)
    return {
        "utt2spk": format_rows((u.id, u.speaker) for u in utterances),
        "spk2utt": format_rows((speaker, *members[speaker]) for speaker in sorted(members)),
        "spk2gender": format_rows(
            sorted({u.speaker: u.gender for u in utterances if u.gender}.items())
        ),
        "utt2session": format_rows((u.id, u.session) for u in utterances if u.session),
    }


def write_data(path: PathLike, utterances: Sequence[Utterance]) -> None:
    """No list takes its name until all are written. One that would not change is left alone."""
    if not utterances:
        raise SvtoolError(f"No utterance is left for {path}.")
    ordered, folder = sorted(utterances, key=lambda u: u.id), Path(path)
    for first, second in pairwise(ordered):
        if first.id == second.id:
            raise SvtoolError(
                f"{first.audio.location} and {second.audio.location} would both be {first.id}."
            )
    texts = {**_audio_lists(ordered), **_label_lists(ordered)}
    with ExitStack() as renames:
        for name, text in texts.items():
            file = folder / name
            if text and not (file.is_file() and file.read_bytes() == text.encode()):
                written = renames.enter_context(writing_text(file))
                written.write(text)
                written.flush()
    for name in LIST_NAMES:
        if not texts.get(name):
            (folder / name).unlink(missing_ok=True)

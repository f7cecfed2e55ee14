"""Fit a system to another population or channel."""

from dataclasses import dataclass, replace
from typing import Any

from svtool.backend.options import PldaAdaptationSettings
from svtool.commands.declaration import command
from svtool.options import Seeded, option
from svtool.paths import PathLike
from svtool.pipeline.options import AudioReading


@dataclass(frozen=True, kw_only=True)
class AdaptOptions(PldaAdaptationSettings, AudioReading, Seeded):
    labels: bool = option(
        True, "Recalibrate if the data have speaker labels; else adapt the back end."
    )


@command(
    usage="SYSTEM.h5 DATA NEW.h5",
    writes="new",
    example="system.h5 phone-calls phone-system.h5",
)
def adapt(
    system: PathLike, data: PathLike, new: PathLike, options: AdaptOptions = AdaptOptions()
) -> dict[str, Any]:
    """With labels, recalibrates; without, adapts the back ends. Galleries stay valid."""
    import numpy as np

    from svtool.archives.model_kinds import SYSTEM
    from svtool.archives.models import load_model, save_model
    from svtool.corpus.sessions import with_sessions
    from svtool.pipeline.adaptation import (
        LEAST_SPEAKERS,
        _recalibrated,
        _require_speakers,
        _with_adapted_backends,
    )
    from svtool.pipeline.embedding import embed_utterances
    from svtool.pipeline.extraction import chosen_utterances
    from svtool.system import fitting

    given, listed = load_model(system, SYSTEM), chosen_utterances(data, options, new)
    if labelled := options.labels and any(u.speaker for u in listed):
        _require_speakers([replace(u, session="") for u in listed], data)
        listed = with_sessions(listed, LEAST_SPEAKERS)
    table, embeddings, _ = embed_utterances(given.model, listed, data, options)
    if labelled:
        utterances = fitting.Examples(
            table, np.zeros(len(table), bool), {u.id: u for u in listed}
        ).originals()
        _require_speakers(utterances, data)
        model, result = _recalibrated(given.model, utterances, embeddings, options.seed)
    else:
        model, result = (
            _with_adapted_backends(given.model, embeddings, options),
            {"recalibrated": False},
        )
    result |= {"back_end_adapted": not labelled, "recordings": len(table)}
    header = given.header.derive("system", options.record(), original=given.header.fingerprint)
    save_model(new, model, replace(header, details={"dimension": embeddings.shape[1], **result}))
    return result

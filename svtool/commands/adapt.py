"""Fit a system to another population or channel."""

from dataclasses import dataclass, replace
from typing import Any

from svtool.backend.options import PldaAdaptationSettings
from svtool.commands.declaration import command
from svtool.errors import SvtoolError, examples
from svtool.options import Seeded, option
from svtool.paths import PathLike
from svtool.pipeline.options import AudioReading


@dataclass(frozen=True, kw_only=True)
class AdaptOptions(PldaAdaptationSettings, AudioReading, Seeded):
    """Options of `adapt`."""

    labels: bool = option(
        True, "Recalibrate if the data have speaker labels; else adapt the back end."
    )


def _require_unheard(heard_again: list[str], system: PathLike) -> None:
    if heard_again:
        raise SvtoolError(
            f"{len(heard_again)} of these recordings trained or calibrated {system}: "
            f"{examples(heard_again)}.\nThey would make its ratios too strong. Adapt on others, "
            "or start from a system that has not heard them."
        )


@command(
    usage="SYSTEM.h5 DATA NEW.h5",
    writes="new",
    makes="system",
    example="system.h5 phone-calls phone-system.h5",
)
def adapt(
    system: PathLike, data: PathLike, new: PathLike, options: AdaptOptions = AdaptOptions()
) -> dict[str, Any]:
    """With labels, recalibrates a system; without, adapts its back ends. Galleries stay valid.

    Args:
        system: The system to start from.
        data: Recordings of the new population or channel.
        new: The system to write.

    Returns:
        What was changed and, with labels, the Cllr before and after on speakers left out.
    """
    from svtool.archives.models import load_model, save_model
    from svtool.corpus.sessions import are_single_sessions, with_sessions
    from svtool.pipeline import flattery
    from svtool.pipeline.embedding import embed_utterances
    from svtool.pipeline.recordings import chosen_utterances
    from svtool.system import adaptation
    from svtool.system.caveats import SINGLE_SESSIONS, UNLABELLED_ADAPTATION, caveat_flags
    from svtool.system.examples import as_utterances
    from svtool.system.familiar import Familiar
    from svtool.system.model import SYSTEM

    original = load_model(system, SYSTEM)
    listed = chosen_utterances(data, options, new)
    labelled = options.labels and any(utterance.speaker for utterance in listed)
    if labelled:
        adaptation.require_speakers([replace(each, session="") for each in listed], data)
        options.refuse(options.part(PldaAdaptationSettings).changed(), "it is for --no-labels")
        listed = with_sessions(listed, adaptation.LEAST_SPEAKERS)
    heard = embed_utterances(original.model, listed, data, options)
    familiar = original.model.familiar
    if labelled:
        if familiar:
            _require_unheard(
                heard.table.ids[familiar.has_recordings(heard.recordings)].tolist(), system
            )
        usable = as_utterances(heard.table, listed)
        adaptation.require_speakers(usable, data)
        model, result = adaptation.recalibrated(
            original.model, usable, heard.embeddings, options.seed
        )
    else:
        model, result = adaptation.adapted_without_labels(original.model, heard.embeddings, options)
    result |= {UNLABELLED_ADAPTATION: not labelled, "recordings": len(heard.table)}
    flags = caveat_flags(original.header)
    if labelled and familiar and familiar.has_speakers(set(heard.table.speakers)).any():
        result["warnings"] = flattery.warnings_of(flattery.marks_for(False, True))
    if result["recalibrated"]:
        model = replace(
            model, familiar=Familiar.of(heard.recordings, heard.table.speakers, familiar)
        )
    flags[UNLABELLED_ADAPTATION] |= not labelled
    flags[SINGLE_SESSIONS] |= result["recalibrated"] and are_single_sessions(listed)
    header = original.header.derive(
        "system", options.record(), original=original.header.fingerprint
    )
    save_model(new, model, replace(header, details={"dimension": model.dimension} | result | flags))
    return result

"""Fit a system to another population, channel or case."""

from dataclasses import dataclass, replace
from typing import Any

from svtool.backend.options import PldaAdaptationSettings
from svtool.commands.declaration import command
from svtool.options import Seeded, input_file, option
from svtool.paths import PathLike
from svtool.pipeline.options import AudioReading


@dataclass(frozen=True, kw_only=True)
class AdaptOptions(PldaAdaptationSettings, AudioReading, Seeded):
    """Options of `adapt`."""

    labels: bool = option(
        True, "Recalibrate if the data have speaker labels; else adapt the back end."
    )
    questioned: PathLike | None = input_file(
        "The same speakers in the questioned condition. DATA is then the known one.", "DATA"
    )

    def check_effects(self) -> None:
        if self.questioned:
            self.refuse(["labels"], "pairs across two conditions need their speakers")
            self.refuse(["subset"], "there are two sets; narrow each with `subset-data`")


@command(
    usage="SYSTEM.h5 DATA NEW.h5",
    writes="new",
    makes="system",
    example="system.h5 interviews case-system.h5 --questioned calls",
)
def adapt(
    system: PathLike, data: PathLike, new: PathLike, options: AdaptOptions = AdaptOptions()
) -> dict[str, Any]:
    """With labels, recalibrates a system; without, adapts its back ends. Galleries stay valid.

    Args:
        system: The system to start from.
        data: Recordings of the new population or channel; with --questioned, in the known condition.
        new: The system to write.

    Returns:
        What was changed and, with labels, the Cllr before and after on speakers left out.
    """
    from svtool.archives.models import load_model, save_model
    from svtool.pipeline.adapting import Listed, adapted_with_labels
    from svtool.pipeline.embedding import embed_utterances
    from svtool.pipeline.recordings import chosen_utterances
    from svtool.system.adaptation import adapted_without_labels
    from svtool.system.caveats import UNLABELLED_ADAPTATION, caveat_flags
    from svtool.system.model import SYSTEM

    original = load_model(system, SYSTEM)
    paths = [data, options.questioned] if options.questioned else [data]
    sets = [Listed(path, chosen_utterances(path, options, new)) for path in paths]
    has_labels = options.labels and any(each.speaker for each in sets[0].utterances)
    if has_labels or options.questioned:
        options.refuse(options.part(PldaAdaptationSettings).changed(), "it is for --no-labels")
        model, result = adapted_with_labels(original, sets, options, options.seed)
    else:
        heard = embed_utterances(original.model, sets[0].utterances, data, options)
        model, result = adapted_without_labels(original.model, heard.embeddings, options)
        result["recordings"] = len(heard.table)
    result[UNLABELLED_ADAPTATION] = not has_labels

    inherited = caveat_flags(original.header)
    flags = {name: applies or result.get(name, False) for name, applies in inherited.items()}
    header = original.header.derive(
        "system", options.record(), original=original.header.fingerprint
    )
    save_model(new, model, replace(header, details={"dimension": model.dimension} | result | flags))
    return result

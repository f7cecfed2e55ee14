"""Group unlabelled recordings by speaker, and write utt2spk."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from svtool import limits
from svtool.commands.declaration import command
from svtool.errors import SvtoolError, examples
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import AudioReading

if TYPE_CHECKING:
    from svtool.archives.models import ModelFile
    from svtool.arrays import Strings
    from svtool.system.embeddings import Embeddings
    from svtool.system.model import System

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class ClusteringOptions(AudioReading):
    """Options of `cluster`."""

    threshold: float | None = option(
        None,
        "The least mean natural-log likelihood ratio of two clusters that are joined. Default: "
        "log(clusters / 20), and at least 0.",
        metavar="LLR",
    )


def _embedded(
    system: "ModelFile[System]", data: PathLike, output: PathLike, options: AudioReading
) -> tuple["Strings", "Embeddings", list[str]]:
    """The ids and embeddings of the recordings, and the ids of those that could not be read."""
    from svtool.pipeline.embedding import Screening, embed_utterances
    from svtool.pipeline.recordings import chosen_utterances
    from svtool.pipeline.running import is_data
    from svtool.pipeline.subsets import open_subset
    from svtool.system.stored_embeddings import read_embeddings, require_embeddings_of

    def require_few(count: int) -> None:
        if count > limits.CLUSTERED:
            raise SvtoolError(
                f"{data} has {count:,} recordings, over the limit of {limits.CLUSTERED:,}. Take a --subset."
            )

    if is_data(data):
        utterances = chosen_utterances(data, options, output)
        require_few(len(utterances))
        screening = Screening(without_speech=False)
        heard = embed_utterances(system.model, utterances, data, options, screening)
        return heard.table.ids, heard.embeddings, list(heard.skipped)
    options.refuse_audio_options(f"{data} holds no audio")
    archive = open_subset(data, options.subset, "vectors")
    require_few(len(archive))
    require_embeddings_of(system, archive)
    return archive.utterances.ids, read_embeddings(system.model, archive), list(archive.skipped)


@command(
    usage="SYSTEM.h5 DATA|VECTORS.h5 UTT2SPK",
    writes="utt2spk",
    makes="clusters",
    example="system.h5 voicemail utt2spk",
)
def cluster(
    system: PathLike,
    data: PathLike,
    utt2spk: PathLike,
    options: ClusteringOptions = ClusteringOptions(),
) -> dict[str, Any]:
    """Joins recordings while their mean likelihood ratio makes one speaker likelier than two.

    Args:
        system: From `train` or `adapt`.
        data: Recordings of one speaker each, or the system's vectors of them. Any labels are ignored.
        utt2spk: The list to write. A recording with no usable speech is a cluster of its own.

    Returns:
        The numbers of recordings and clusters, and the threshold on the mean log-likelihood ratio.
    """
    import numpy as np

    from svtool.archives.models import load_model
    from svtool.archives.origins import write_origin
    from svtool.corpus.lists import format_rows
    from svtool.output import write_text
    from svtool.pipeline.outputs import CLUSTERS
    from svtool.system.caveats import caveats_of
    from svtool.system.grouping import calibrated_threshold, group_by_speaker
    from svtool.system.model import SYSTEM

    system_file = load_model(system, SYSTEM)
    ids, embeddings, unusable = _embedded(system_file, data, utt2spk, options)
    has_speech = system_file.model.has_speech(embeddings)
    if not has_speech.any():
        raise SvtoolError(f"No recording of {data} holds enough speech.")
    if not has_speech.all():
        unusable += ids[~has_speech].tolist()
        ids, embeddings = ids[has_speech], embeddings[np.flatnonzero(has_speech)]
    if unusable:
        log.warning("%d recordings have no usable speech: %s.", len(unusable), examples(unusable))

    def threshold(clusters: np.ndarray) -> np.ndarray:
        if options.threshold is None:
            return calibrated_threshold(clusters)
        return np.full(clusters.shape, options.threshold)

    labels = group_by_speaker(system_file.model, embeddings, threshold)
    sizes = np.bincount(labels)
    digits = len(str(len(ids) + len(unusable)))
    rows = [
        (name, f"cluster{label + 1:0{digits}}") for name, label in zip(ids, labels, strict=True)
    ]
    rows += [(name, f"unusable{number:0{digits}}") for number, name in enumerate(unusable, 1)]
    write_text(utt2spk, CLUSTERS, format_rows(sorted(rows)))
    write_origin(utt2spk, system_file.header.derive("clusters", options.record()))
    return {
        "recordings": len(ids),
        "clusters": len(sizes),
        "largest": int(sizes.max()),
        "of_one_recording": int((sizes == 1).sum()),
        "unusable": len(unusable),
        "threshold": threshold(np.array(len(sizes))).item(),
        "warnings": caveats_of(system_file.header),
    }

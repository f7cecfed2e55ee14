"""Importing Kaldi's and NumPy's files as archives, and Kaldi's PLDA as a back end."""

import logging
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from svtool.archives import hdf5, kaldi, numpy_files
from svtool.archives.header import IMPORTED, Header
from svtool.archives.kaldi_plda import read_plda
from svtool.archives.models import save_model
from svtool.archives.parts import part_paths
from svtool.archives.utterances import UNLABELLED, Utterances
from svtool.archives.writer import ArchiveWriter, bytes_per_row, writing_archive
from svtool.arrays import Floats
from svtool.corpus import lists
from svtool.corpus.ids import require_ids
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.pipeline.foreign_files import ForeignFile
from svtool.pipeline.options import Importing
from svtool.pipeline.running import refuse_overwrite

log = logging.getLogger(__name__)

BLOCK_BYTES = 1 << 24

# An utterance's id, with its vector (dimension,) or its features (frames, dimension).
Entry = tuple[str, Floats]


def _header(kind: str, options: Importing) -> Header:
    """Of an import, with the lineage of --like, or else one of its own for each --name."""
    role = "frontend" if kind == "features" else "extractor"
    details: dict[str, object] = {} if kind == "plda" else {"imported": True}
    if not options.like:
        return Header(kind, options.record(), {}, {role: IMPORTED + options.name}, details)
    like = hdf5.read_header(part_paths(options.like)[0])
    if role not in like.lineage:
        raise SvtoolError(f"--like {options.like} is of kind '{like.kind}', and names no {role}.")
    roles = ["frontend"] if kind == "features" else ["frontend", "aligner", "extractor"]
    lineage = {name: like.lineage[name] for name in roles if name in like.lineage}
    return Header(kind, options.record(), like.frontend, lineage, details)


def import_archive(source: ForeignFile, target: PathLike, options: Importing) -> None:
    """Writes a Kaldi or NumPy file as an archive: of features for matrices, else of vectors."""
    refuse_overwrite(target, [source.path])
    entries, speakers = _read_foreign(source, options)
    if options.utt2spk:
        speakers = lists.read_map(options.utt2spk, "utterance", "speaker")
    first = next(entries, None)
    if first is None:
        raise SvtoolError(f"{source.path} holds nothing.")

    _, first_values = first
    kind = "features" if first_values.ndim == 2 else "vectors"
    if kind == "vectors":
        options.refuse(["frame_shift"], f"{source.path} holds vectors")
    entries_per_block = max(1, BLOCK_BYTES // bytes_per_row(first_values.shape))
    checked_entries = _checked(first, entries, source.path)
    speakers_file = options.utt2spk or source.path
    with writing_archive(target, _header(kind, options)) as writer:
        while block := dict(islice(checked_entries, entries_per_block)):
            block_speakers = _speakers_of(list(block), source.path, speakers, speakers_file)
            _append_block(writer, block, block_speakers, options.frame_shift)


def import_plda(source: PathLike, target: PathLike, options: Importing) -> None:
    """Writes Kaldi's PLDA as a back end, with the mean and the transform that go before it."""

    def beside(name: str) -> Path | None:
        path = Path(source).with_name(name)
        log.info(
            "Using %s." if path.exists() else "There is no %s, so that step is left out.", path
        )
        return path if path.exists() else None

    mean = options.mean or beside("mean.vec")
    transform = options.transform or beside("transform.mat")
    plda, dimension = read_plda(Path(source), mean, transform)
    header = _header("plda", options)
    header.details["dimension"] = dimension
    save_model(target, plda, header)


def _read_foreign(
    source: ForeignFile, options: Importing
) -> tuple[Iterator[Entry], dict[str, str]]:
    """A file's entries, and the speaker of each id if it names them."""
    if source.format in ("npy", "npz") and not source.path.is_dir():
        ids, vectors, speakers = numpy_files.read_vectors(source.path, options.ids)
        return zip(ids, vectors, strict=True), speakers
    options.refuse(["ids"], f"{source.path} names its utterances")
    if source.format == "npy":
        return numpy_files.read_folder(source.path), {}
    if source.format == "ark":
        return kaldi.read_ark(source.path), {}
    return kaldi.read_scp(source.path), {}


def _checked(first: Entry, others: Iterator[Entry], source: Path) -> Iterator[Entry]:
    """All the entries. Each must be new, finite, and of the first one's form and dimension."""
    first_id, first_values = first
    seen_ids = set()
    for name, values in chain([first], others):
        same_form = values.ndim == first_values.ndim and values.shape[-1] == first_values.shape[-1]
        if name in seen_ids or not same_form or not np.isfinite(values).all():
            raise SvtoolError(
                f"{source}: {name} is repeated, not finite, or of another size than {first_id}."
            )
        seen_ids.add(name)
        yield name, values


def _speakers_of(
    ids: list[str], source: Path, speakers: dict[str, str], speakers_file: PathLike
) -> list[str]:
    """Each id's speaker. If any speakers are known, an id that has none is refused."""
    if not speakers:
        return [UNLABELLED] * len(ids)
    if all(name in speakers for name in ids):
        return [speakers[name] for name in ids]
    # The list may spell the ids otherwise, such as with an audio extension.
    listed_ids = list(speakers)
    positions = require_ids(ids, source, listed_ids, speakers_file)
    return [speakers[listed_ids[position]] for position in positions]


def _append_block(
    writer: ArchiveWriter, block: dict[str, Floats], speakers: list[str], frame_shift_ms: float
) -> None:
    def table(seconds: Floats) -> Utterances:
        ids = np.array(list(block), object)
        labels = np.array(speakers, object)
        return Utterances(ids, labels, seconds, sources=ids, source_speakers=labels)

    rows = np.vstack(list(block.values()))
    if writer.header.kind == "features":
        lengths = np.array([len(frames) for frames in block.values()])
        writer.append(table(lengths * frame_shift_ms / 1000), lengths, frames=rows)
    else:
        unknown_durations = np.zeros(len(block))
        writer.append(table(unknown_durations), vectors=rows)

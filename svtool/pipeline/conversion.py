"""Converting between our archives and Kaldi's or NumPy's files."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from svtool.archives import kaldi, numpy_files
from svtool.archives.hdf5 import Header
from svtool.archives.reader import Archive
from svtool.archives.utterances import UNLABELLED, Utterances
from svtool.archives.writer import ArchiveWriter, bytes_per_row, writing_archive
from svtool.arrays import Floats
from svtool.corpus import lists
from svtool.corpus.ids import require_ids
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.pipeline.running import refuse_overwrite
from svtool.pipeline.subsets import open_subset

KALDI_SUFFIXES = (".ark", ".scp")
NUMPY_SUFFIXES = (".npz", ".npy")
FOREIGN_SUFFIXES = KALDI_SUFFIXES + NUMPY_SUFFIXES
BLOCK_BYTES = 1 << 24

# An utterance's id, with its vector (dimension,) or its features (frames, dimension).
Entry = tuple[str, Floats]


def import_archive(
    source: Path,
    target: PathLike,
    *,
    id_list: PathLike | None,
    utt2spk: PathLike | None,
    maker: str,
    frame_shift_ms: float,
    recorded_options: dict[str, Any],
) -> None:
    """Writes a Kaldi or NumPy file as an archive: of features for matrices, else of vectors.

    Args:
        source: The file to read. Its ending gives its format.
        target: The archive to write.
        id_list: A line for each row of a NumPy matrix.
        utt2spk: The utterances' speakers, in place of any that `source` names.
        maker: A name for what made the data. Archives of different makers are refused together.
        frame_shift_ms: Gives features their durations.
        recorded_options: For the archive's header.
    """
    entries, speakers = _read_foreign(source, id_list)
    if utt2spk:
        speakers = lists.read_map(utt2spk, "utterance", "speaker")
    first = next(entries, None)
    if first is None:
        raise SvtoolError(f"{source} holds nothing.")

    _, first_values = first
    if first_values.ndim == 2:
        header = Header("features", recorded_options, lineage={"frontend": f"imported:{maker}"})
    else:
        header = Header("vectors", recorded_options, lineage={"extractor": f"imported:{maker}"})
    entries_per_block = max(1, BLOCK_BYTES // bytes_per_row(first_values.shape))
    checked_entries = _checked(first, entries, source)
    with writing_archive(target, header) as writer:
        while block := dict(islice(checked_entries, entries_per_block)):
            block_speakers = _speakers_of(list(block), source, speakers, utt2spk or source)
            _append_block(writer, block, block_speakers, frame_shift_ms)


def export_archive(
    source: Path, target: Path, subset: PathLike | None, other_inputs: Sequence[PathLike]
) -> None:
    """Writes an archive in Kaldi's or NumPy's format. Only Kaldi's takes features.

    Args:
        source: The archive to read.
        target: The file to write. An .scp gets an .ark beside it, and an .npy an .ids.
        subset: A list of the only utterances to write.
        other_inputs: Files that the second output must not replace, besides `source`.
    """
    for_kaldi = target.suffix in KALDI_SUFFIXES
    kinds = ("vectors", "features") if for_kaldi else ("vectors",)
    archive = open_subset(source, subset, *kinds)
    companion = target.with_suffix(".ark" if for_kaldi else ".ids")
    refuse_overwrite(companion, [source, *other_inputs])

    if for_kaldi:
        script = target if target.suffix == ".scp" else None
        kaldi.write_ark(companion, _entries_of(archive), script)
    elif target.suffix == ".npz":
        numpy_files.write_npz(target, archive.utterances, archive.vectors())
    else:
        numpy_files.write_npy(target, archive.utterances, archive.vectors(), companion)


def _read_foreign(path: Path, id_list: PathLike | None) -> tuple[Iterator[Entry], dict[str, str]]:
    """A file's entries, and the speaker of each id if it names them."""
    if path.suffix in NUMPY_SUFFIXES:
        ids, vectors, speakers = numpy_files.read_vectors(path, id_list)
        return zip(ids, vectors, strict=True), speakers
    if path.suffix == ".ark":
        return kaldi.read_ark(path), {}
    return kaldi.read_scp(path), {}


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


def _entries_of(archive: Archive) -> Iterator[Entry]:
    for block in archive.blocks(BLOCK_BYTES):
        arrays = block.vectors() if archive.header.kind == "vectors" else block.frames()
        yield from zip(block.utterances.ids, arrays, strict=True)

"""Vectors in NumPy's .npy and .npz files. Reading them unpickles nothing."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from svtool.archives.utterances import Utterances
from svtool.arrays import Floats
from svtool.corpus import lists
from svtool.corpus.data import files_below, path_id, report_passed_over
from svtool.errors import SvtoolError
from svtool.output import OutputKind, replacing, write_text
from svtool.paths import PathLike

LONGEST_CAUSE = 150  # characters of NumPy's message that an error repeats


class NamedVectors(NamedTuple):
    """The contents of a NumPy file of vectors."""

    ids: list[str]
    vectors: Floats  # (ids, dimension)
    speakers: dict[str, str]  # of each id; empty if the file names none


def read_vectors(path: Path, id_list: PathLike | None) -> NamedVectors:
    """Reads a matrix, an .npz of `ids` and `vectors`, or an .npz with one vector for each id.

    Args:
        path: The .npy or .npz file.
        id_list: A list with a line for each row. It is needed if the file has no ids, and
            replaces those that it has.
    """
    try:
        arrays = _load_arrays(path)
        if id_list:
            ids = [fields[0] for _, fields in lists.read_rows(id_list, lists.IDS)]
        elif "ids" in arrays:
            ids = arrays["ids"].astype(str).tolist()
        else:
            raise SvtoolError(f"{path} has no ids. Give --ids, with a line for each row.")

        vectors = arrays["vectors"]
        if vectors.ndim > 2 and vectors.size == len(vectors) * vectors.shape[-1]:
            vectors = vectors.reshape(len(vectors), -1)  # a batch axis of 1 was left in
        holds_numbers = vectors.dtype.kind in "fiu"
        if vectors.ndim != 2 or len(vectors) != len(ids) or not holds_numbers:
            raise ValueError(f"it has {vectors.dtype} of shape {vectors.shape} for {len(ids)} ids")

        speakers = {}
        if "speakers" in arrays:
            speakers = dict(zip(ids, arrays["speakers"].astype(str).tolist(), strict=True))
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        cause = str(error)[:LONGEST_CAUSE]
        raise SvtoolError(f"{path} is not a NumPy file of vectors: {cause}") from error
    return NamedVectors(ids, vectors, speakers)


def read_folder(folder: Path) -> Iterator[tuple[str, Floats]]:
    """The vector in each .npy below a folder, under the id of its path there."""
    files = list(files_below(folder))
    report_passed_over(
        [file for file in files if file.suffix != ".npy"], folder, "which are not .npy"
    )
    for file in files:
        if file.suffix != ".npy":
            continue
        try:
            values = np.load(file, allow_pickle=False)
            if values.dtype.kind not in "fiu" or values.squeeze().ndim != 1:
                raise ValueError(f"it has {values.dtype} of shape {values.shape}")
        except (ValueError, EOFError) as error:
            raise SvtoolError(f"{file} is not one vector: {str(error)[:LONGEST_CAUSE]}") from error
        yield path_id(file.with_suffix(""), folder), values.squeeze()


def _is_our_npz(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return archive.namelist() == ["ids.npy", "speakers.npy", "vectors.npy"]


def write_npz(path: PathLike, utterances: Utterances, vectors: Floats) -> None:
    """Writes an .npz of `ids`, `speakers` and `vectors`."""
    ids = utterances.ids.astype(str)
    speakers = utterances.speakers.astype(str)
    kind = OutputKind("an .npz of vectors", _is_our_npz, is_private=True)
    with replacing(path, kind) as partial, partial.open("wb") as file:
        np.savez(file, ids=ids, speakers=speakers, vectors=vectors)


def _is_matrix_with_ids(path: PathLike, id_list: PathLike) -> bool:
    try:
        return len(read_vectors(Path(path), id_list).ids) > 0
    except (SvtoolError, OSError):
        return False


def write_npy(path: PathLike, utterances: Utterances, vectors: Floats, id_list: PathLike) -> None:
    """Writes a matrix, and at `id_list` a line of `id speaker` for each row, or only `id`."""
    rows = (
        (name, speaker) if speaker else (name,)
        for name, speaker in zip(utterances.ids, utterances.speakers, strict=True)
    )
    # Neither file shows alone that it is an earlier export.
    is_earlier_pair = _is_matrix_with_ids(path, id_list)
    matrix_kind = OutputKind("a matrix with its .ids", lambda _: is_earlier_pair, is_private=True)
    ids_kind = OutputKind(f"a list of the rows of {path}", lambda _: is_earlier_pair)
    with replacing(path, matrix_kind) as partial, partial.open("wb") as file:
        np.save(file, vectors)
        write_text(id_list, ids_kind, lists.format_rows(rows))


def _load_arrays(path: Path) -> dict[str, np.ndarray]:
    """`vectors` and perhaps `ids` and `speakers`, whichever layout the file has."""
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return {"vectors": loaded}
    arrays = dict(loaded)
    if "vectors" in arrays:
        return arrays
    return {
        "ids": np.array(list(arrays)),
        "vectors": np.array([vector.squeeze() for vector in arrays.values()]),
    }

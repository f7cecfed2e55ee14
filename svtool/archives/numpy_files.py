"""Vectors in NumPy's .npy and .npz files. Reading them unpickles nothing."""

import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from svtool.archives.utterances import Utterances
from svtool.arrays import Floats
from svtool.corpus import lists
from svtool.errors import SvtoolError
from svtool.output import replacing, write_text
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


def write_npz(path: PathLike, utterances: Utterances, vectors: Floats) -> None:
    """Writes an .npz of `ids`, `speakers` and `vectors`."""
    ids = utterances.ids.astype(str)
    speakers = utterances.speakers.astype(str)
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, ids=ids, speakers=speakers, vectors=vectors)


def write_npy(path: PathLike, utterances: Utterances, vectors: Floats, id_list: PathLike) -> None:
    """Writes a matrix, and at `id_list` a line of `id speaker` for each row, or only `id`."""
    rows = (
        (name, speaker) if speaker else (name,)
        for name, speaker in zip(utterances.ids, utterances.speakers, strict=True)
    )
    with replacing(path) as partial, partial.open("wb") as file:
        np.save(file, vectors)
        write_text(id_list, lists.format_rows(rows))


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

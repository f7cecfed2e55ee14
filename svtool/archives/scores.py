"""Score files: `enrol test score` text, or HDF5 if the name ends in .h5."""

import json
import re
from pathlib import Path

import numpy as np

from svtool.archives import hdf5
from svtool.archives.hdf5 import Header
from svtool.archives.parts import part_paths, require_one_job
from svtool.arrays import Floats, Ints
from svtool.corpus.trials import Trials, read_text_scores, write_text_scores
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike
from svtool.text import read_chunks

SHARD_MARK = "# svtool "


def is_hdf5_name(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".h5"


def write_scores(path: PathLike, trials: Trials, scores: Floats, header: Header) -> None:
    if not is_hdf5_name(path):
        # A shard says which it is in a comment, so that merging can check text as it checks HDF5.
        comment = f"{SHARD_MARK}{json.dumps(header.details)}\n" if "shard" in header.details else ""
        write_text_scores(path, trials, scores, comment)
        return
    with hdf5.writing(path) as writer:
        for side, ids, codes in (
            ("enrol", trials.enrol_ids, trials.enrol),
            ("test", trials.test_ids, trials.test),
        ):
            hdf5.write_array(writer.file, f"{side}_ids", np.array(ids, object))
            hdf5.write_array(writer.file, side, codes.astype(np.int32))
        hdf5.write_array(writer.file, "scores", scores)
        header.write(writer.file)


def _read_part(path: Path) -> tuple[Header, Trials, Floats]:
    if not is_hdf5_name(path):
        trials, scores = read_text_scores(path)
        marked = (
            re.match(
                re.escape(SHARD_MARK) + r'(\{"shard": \[\d+, \d+\], "job": "\w+"\})\n',
                next(read_chunks(path))[1],
            )
            if path.is_file()
            else None
        )
        return Header("scores", details=json.loads(marked[1]) if marked else {}), trials, scores
    with hdf5.reading(path) as file:
        header = Header.read(file, path)
        header.require_kind(path, ["scores"])
        ids = [hdf5.read_strings(file[f"{side}_ids"]).tolist() for side in ("enrol", "test")]
        scores, codes = file["scores"][()], [file[side][()] for side in ("enrol", "test")]
        for names, side in zip(ids, codes, strict=True):
            if side.shape != scores.shape or ((side < 0) | (side >= len(names))).any():
                raise ValueError("its trials do not fit its ids and scores")
        return header, Trials(ids[0], ids[1], codes[0], codes[1]), scores


def _join_side(sides: list[tuple[list[str], Ints]]) -> tuple[list[str], Ints]:
    codes: dict[str, int] = {}
    renumbered = [
        np.array([codes.setdefault(n, len(codes)) for n in ids], np.int32)[own]
        for ids, own in sides
    ]
    return list(codes), np.concatenate(renumbered)


def join_scores(
    paths: list[Path], name: PathLike, whole: bool = True
) -> tuple[Header, Trials, Floats]:
    """Parts, in the order of their shards, which is that of the trials."""
    parts = [_read_part(path) for path in paths]
    require_one_job([(path, part[0]) for path, part in zip(paths, parts, strict=True)], name, whole)
    if len(parts) == 1:
        return parts[0][0].derive("scores", parts[0][0].options), *parts[0][1:]
    parts.sort(key=lambda part: part[0].details.get("shard", [0]))
    enrol_ids, enrol = _join_side([(list(t.enrol_ids), t.enrol) for _, t, _ in parts])
    test_ids, test = _join_side([(list(t.test_ids), t.test) for _, t, _ in parts])
    header = parts[0][0].derive("scores", parts[0][0].options)
    return (
        header,
        Trials(enrol_ids, test_ids, enrol, test),
        np.concatenate([part[2] for part in parts]),
    )


def read_scores(path: PathLike) -> tuple[Header, Trials, Floats]:
    header, trials, scores = join_scores(part_paths(path), path, whole=Path(path).is_dir())
    if len(bad := np.flatnonzero(~np.isfinite(scores))):
        raise SvtoolError(
            f"{path} has {len(bad)} scores that are NaN or infinite: {examples(map(trials.name, bad))}."
        )
    return header, trials, scores

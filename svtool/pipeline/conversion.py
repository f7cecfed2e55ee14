"""convert: between our archives and Kaldi's or NumPy's files."""

import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from svtool.archives import kaldi
from svtool.archives.hdf5 import Header
from svtool.archives.reader import Archive
from svtool.archives.utterances import Utterances
from svtool.archives.writer import writing_archive
from svtool.arrays import Floats
from svtool.commands.convert import ConvertOptions
from svtool.corpus import lists
from svtool.corpus.ids import require_ids
from svtool.errors import SvtoolError
from svtool.output import replacing, write_text
from svtool.paths import PathLike
from svtool.pipeline.running import refuse_overwrite
from svtool.pipeline.subsets import open_subset

Entries = Iterator[tuple[str, Floats]]
FOREIGN = (".ark", ".scp", ".npz", ".npy")
BLOCK_BYTES = 1 << 24


def _read_numpy(path: Path, ids: PathLike | None) -> tuple[Entries, dict[str, str]]:
    """A matrix with a list of ids; or an .npz of `ids` and `vectors`, or of one vector for each id."""
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        arrays = {"vectors": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
        if "vectors" not in arrays:
            arrays = {
                "ids": np.array(list(arrays)),
                "vectors": np.array([v.squeeze() for v in arrays.values()]),
            }
        if "ids" not in arrays and not ids:
            raise SvtoolError(f"{path} has no ids. Give --ids, with a line for each row.")
        names = (
            [row[0] for _, row in lists.read_rows(ids, lists.IDS)]
            if ids
            else arrays["ids"].astype(str).tolist()
        )
        vectors = arrays["vectors"]
        if vectors.ndim != 2 or len(vectors) != len(names) or vectors.dtype.kind not in "fiu":
            raise ValueError(
                f"it has {vectors.dtype} of shape {vectors.shape} for {len(names)} ids"
            )
        speakers = (
            dict(zip(names, arrays["speakers"].astype(str).tolist(), strict=True))
            if "speakers" in arrays
            else {}
        )
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise SvtoolError(f"{path} is not a NumPy file of vectors: {str(error)[:150]}") from error
    return zip(names, vectors, strict=True), speakers


def _import(source: Path, target: PathLike, options: ConvertOptions) -> None:
    speakers: dict[str, str] = {}
    if source.suffix in (".npy", ".npz"):
        entries, speakers = _read_numpy(source, options.ids)
    else:
        entries = kaldi.read_ark(source) if source.suffix == ".ark" else kaldi.read_scp(source)
    if options.utt2spk:
        speakers = lists.read_map(options.utt2spk, "utterance", "speaker")
    if (first := next(entries, None)) is None:
        raise SvtoolError(f"{source} holds nothing.")
    framed, seen, known = first[1].ndim == 2, set(), list(speakers)
    lineage = {"frontend" if framed else "extractor": f"imported:{options.name}"}
    entries = chain([first], entries)
    with writing_archive(
        target, Header("features" if framed else "vectors", options.record(), {}, lineage)
    ) as writer:
        while block := list(islice(entries, max(1, BLOCK_BYTES // 4 // first[1].size))):
            for name, values in block:
                if (
                    name in seen
                    or values.shape[framed:] != first[1].shape[framed:]
                    or not np.isfinite(values).all()
                ):
                    raise SvtoolError(
                        f"{source}: {name} is repeated, not finite, or of another size than {first[0]}."
                    )
                seen.add(name)
            names, arrays = zip(*block, strict=True)
            labels = [speakers.get(name) for name in names] if speakers else [""] * len(names)
            if None in labels:
                labels = [
                    speakers[known[at]]
                    for at in require_ids(names, source, known, options.utt2spk or source)
                ]
            lengths = np.array([len(values) if framed else 1 for values in arrays])
            seconds = lengths * framed * options.frame_shift / 1000
            table = Utterances.of_rows(
                [(n, str(s), t, n, str(s)) for n, s, t in zip(names, labels, seconds, strict=True)]
            )
            writer.append(table, lengths, **{"frames" if framed else "vectors": np.vstack(arrays)})


def _entries(archive: Archive) -> Entries:
    for block in archive.blocks(BLOCK_BYTES):
        arrays = block.vectors() if archive.header.kind == "vectors" else block.frames()
        yield from zip(block.utterances.ids, arrays, strict=True)


def _export(source: Path, target: Path, options: ConvertOptions) -> None:
    in_kaldi = target.suffix in (".ark", ".scp")
    archive = open_subset(source, options.subset, "vectors", *["features"] * in_kaldi)
    table, companion = archive.utterances, target.with_suffix(".ark" if in_kaldi else ".ids")
    refuse_overwrite(companion, [source, *options.inputs()])
    if in_kaldi:
        kaldi.write_ark(companion, _entries(archive), target if target.suffix == ".scp" else None)
        return
    with replacing(target) as partial, partial.open("wb") as file:
        if target.suffix == ".npz":
            np.savez(
                file,
                ids=table.ids.astype(str),
                speakers=table.speakers.astype(str),
                vectors=archive.vectors(),
            )
        else:
            np.save(file, archive.vectors())
            write_text(
                companion,
                lists.format_rows(
                    filter(None, row) for row in zip(table.ids, table.speakers, strict=True)
                ),
            )

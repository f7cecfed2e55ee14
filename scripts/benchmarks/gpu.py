"""A GPU beside this machine's processors, at 2,048 components."""

import shutil
import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.timing import fresh, print_table, svtool, warm
from svtool.archives.model_kinds import ANY_MODEL
from svtool.archives.models import load_model
from svtool.archives.reader import open_archive
from svtool.archives.statistics import read_statistics
from svtool.archives.writer import writing_archive
from svtool.compute.devices import require_device, to_device, to_host
from svtool.compute.threads import using_threads
from svtool.models.alignment import collect_statistics
from svtool.models.options import Pruning

DEVICES = ("cpu", "cuda")
FRAMES_PER_SECOND = 100
REPEATS = 8  # of the features of eval
BLOCK_BYTES = 1 << 26

# Each stage reads what the processor wrote, so that the two devices get the same input.
STAGES = (
    "train-ubm some.h5 {device}.ubm.h5 --components 2048",
    "extract-stats cpu.ubm.h5 some.h5 {device}.stats.h5",
)


def _write_repeated(source: Path, output: Path, repeats: int) -> None:
    archive = open_archive(source)
    (frames,) = archive.read("frames")
    with writing_archive(output, archive.header) as writer:
        for repeat in range(repeats):
            ids = f"{repeat:03}-" + archive.utterances.ids
            table = replace(archive.utterances, ids=ids, sources=ids)
            writer.append(table, archive.lengths, frames=frames)


def _speech_seconds(features: Path) -> float:
    """Of the voiced frames, which are all that is aligned. The audio is longer."""
    return open_archive(features).lengths.sum() / FRAMES_PER_SECOND


def _alignment_seconds(work: Path, device: str) -> float:
    """From frames in the main memory to their statistics on the device, after one block to warm up."""
    ubm = to_device(load_model(work / "cpu.ubm.h5", ANY_MODEL).model, device)
    blocks = [block.frames() for block in open_archive(work / "some.h5").blocks(BLOCK_BYTES)]

    def align(utterances: list[np.ndarray]) -> None:
        seconds = np.ones(len(utterances))
        stats = collect_statistics(ubm, utterances, seconds, Pruning().prune, second_order=True)
        to_host(stats.squares[-1])  # waits for the GPU

    with using_threads(None):
        align(blocks[0])
        started = time.perf_counter()
        for block in blocks:
            align(block)
        return time.perf_counter() - started


def _results(work: Path, device: str) -> dict[str, np.ndarray]:
    ubm = load_model(work / f"{device}.ubm.h5", ANY_MODEL).model
    frames = np.concatenate(open_archive(work / "eval.h5")[::20].frames())
    stats = read_statistics(open_archive(work / f"{device}.stats.h5")[::50], second_order=True)
    return {
        "the UBM's means": ubm.means,
        "the UBM's mean log-likelihood": np.logaddexp.reduce(ubm.log_joint(frames), 1).mean(),
        "counts": stats.counts,
        "sums": stats.centred_sums,
        "squares": stats.squares,
    }


def run(speech: Path, arguments: Namespace) -> None:
    """Prints the times on each device, and how far the GPU's results are from the processor's."""
    require_device("cuda")
    work = fresh(arguments.work / "gpu")
    svtool("extract-mfcc", speech / "eval", "eval.h5", cwd=work)
    _write_repeated(work / "eval.h5", work / "some.h5", REPEATS)
    warm([work / "some.h5"])
    for device in DEVICES:  # CuPy and numba compile their kernels once, and keep them on disk
        svtool(
            "train-ubm", "eval.h5", "first.h5", "--components=2048", "--device", device, cwd=work
        )
    speech_seconds = _speech_seconds(work / "some.h5")

    def row(name: str, cpu: float, cuda: float) -> list[object]:
        return [name, speech_seconds / 3600, cpu, cuda, f"{speech_seconds / cuda:,.0f}"]

    rows = []
    for stage in STAGES:
        seconds = [
            svtool(*stage.format(device=device).split(), "--device", device, cwd=work).seconds
            for device in DEVICES
        ]
        rows.append(row(f"`{stage.split()[0]}`", *seconds))
    rows.append(row("alignment alone", *(_alignment_seconds(work, device) for device in DEVICES)))
    print_table(["", "speech (h)", "cpu (s)", "cuda (s)", "cuda, times real time"], rows)

    on_cpu, on_gpu = (_results(work, device) for device in DEVICES)
    differences = [
        [name, f"{np.linalg.norm(on_gpu[name] - values) / np.linalg.norm(values):.0e}"]
        for name, values in on_cpu.items()
    ]
    print_table(["", "relative difference"], differences)
    shutil.rmtree(work)

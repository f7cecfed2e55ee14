"""`extract-vectors` with a network beside sherpa-onnx, on a folder and on one file of an hour."""

import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.timing import fresh, print_table, svtool, warm
from svtool.compute.threads import available_cores

FOLDER_FILES = 300
HOUR_SECONDS = 3600
SHERPA_PIECE_SECONDS = 40  # it has no windows of its own, and an hour in one piece would not fit


def _sherpa_seconds(network: Path, files: list[Path]) -> float:
    """At its best: loaded already, and with an extractor on each core."""
    import sherpa_onnx

    config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=str(network), num_threads=1)
    extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)

    def embed(piece: tuple[Path, int]) -> None:
        file, start = piece
        rate = soundfile.info(file).samplerate
        samples, _ = soundfile.read(
            file, SHERPA_PIECE_SECONDS * rate, start * rate, dtype="float32"
        )
        stream = extractor.create_stream()
        stream.accept_waveform(rate, samples)
        stream.input_finished()
        extractor.compute(stream)

    started = time.perf_counter()
    pieces = [
        (file, start)
        for file in files
        for start in range(0, int(soundfile.info(file).duration), SHERPA_PIECE_SECONDS)
    ]
    with ThreadPoolExecutor(available_cores()) as pool:
        list(pool.map(embed, pieces))
    return time.perf_counter() - started


def run(speech: Path, arguments: Namespace) -> None:
    """Prints both times. Ours includes the start-up and the detection of speech."""
    network, work = arguments.network, fresh(arguments.work / "network-speed")
    files = sorted((speech / "eval").rglob("*.wav"))
    folder = fresh(work / "folder")
    for file in files[:: len(files) // FOLDER_FILES]:
        (folder / file.name).symlink_to(file)
    rate = soundfile.info(files[0]).samplerate
    joined = np.concatenate([soundfile.read(file, dtype="int16")[0] for file in files])
    soundfile.write(fresh(work / "hour") / "hour.wav", joined[: HOUR_SECONDS * rate], rate)

    rows = []
    for name in ("folder", "hour"):
        inputs = sorted((work / name).iterdir())
        warm(inputs)
        ours = svtool("extract-vectors", network, work / name, work / f"{name}.h5")
        theirs = _sherpa_seconds(network, inputs)
        minutes = sum(soundfile.info(file).duration for file in inputs) / 60
        rows.append([name, minutes, theirs, ours.seconds, theirs / ours.seconds, ours.peak_mib])
    print_table(["", "minutes", "sherpa-onnx (s)", "svtool (s)", "ratio", "peak (MiB)"], rows)

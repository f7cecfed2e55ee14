"""`cluster` on eval; and 100,000 vectors, to cluster and as a gallery."""

import json
import shutil
from argparse import Namespace
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.conditions import trained_system
from benchmarks.start_up import write_clips
from benchmarks.timing import fresh, median_seconds, print_table, svtool, warm
from svtool.archives.models import load_model
from svtool.archives.reader import open_archive
from svtool.archives.utterances import UtteranceRow, Utterances
from svtool.arrays import groups_of
from svtool.corpus.lists import read_map
from svtool.system.embeddings import Embeddings
from svtool.system.gallery import Gallery
from svtool.system.model import SYSTEM
from svtool.system.stored_embeddings import read_embeddings

VECTORS = 100_000
RECORDINGS_PER_SPEAKER = 10


def _made_up(real: Embeddings, labels: np.ndarray, speakers: int) -> Embeddings:
    """`VECTORS` recordings, each speaker's together.

    A new speaker's are some of a real speaker's, mirrored in a random half of the dimensions.
    """
    rng, each = np.random.default_rng(0), VECTORS // speakers
    real_speakers = [rows for rows in groups_of(labels) if len(rows) >= each]
    drawn = rng.integers(len(real_speakers), size=speakers)
    made_up = real[
        np.concatenate([rng.permutation(real_speakers[index])[:each] for index in drawn])
    ]
    centre = real.vectors.mean(axis=0)
    signs = rng.choice(np.array([-1, 1], np.int8), (speakers, len(centre))).repeat(each, axis=0)
    made_up.vectors[:] = centre + (made_up.vectors - centre) * signs
    return made_up


def _write_vectors(path: Path, system: Path, real: Path, speakers: int) -> None:
    system_file, archive = load_model(system, SYSTEM), open_archive(real)
    embeddings = read_embeddings(system_file.model, archive)
    names = [f"s{row * speakers // VECTORS:06}" for row in range(VECTORS)]
    rows = [UtteranceRow(f"{name}-{row:06}", name, 0, "", name) for row, name in enumerate(names)]
    made_up = _made_up(embeddings, archive.speaker_labels()[1], speakers)
    Gallery(Utterances.of_rows(rows), made_up).write(path, system_file)
    warm([path])


def _clustering_row(name: str, system: Path, vectors: Path, output: Path) -> list[object]:
    timing = svtool("cluster", system, vectors, output, "--json")
    table, found = open_archive(vectors).utterances, read_map(output, "utterance", "speaker")
    index = adjusted_rand_score(table.speakers, [found[each] for each in table.ids])
    counts = len(table), len(set(table.speakers)), json.loads(timing.output)["clusters"]
    return [name, *counts, f"{index:.3f}", timing.seconds, timing.peak_mib]


def run(speech: Path, arguments: Namespace) -> None:
    """Prints how well and how fast each set is clustered, and the time of one query."""
    system, work = trained_system(arguments), fresh(arguments.work / "archives")
    real, many = work / "eval.h5", work / "many.h5"
    svtool("extract-vectors", system, speech / "eval", real)

    clips = [work / "a.wav", work / "b.wav"]
    write_clips(speech, clips)
    _write_vectors(many, system, real, speakers=VECTORS)
    verify = median_seconds(["svtool", "verify", system, *clips], runs=5)
    identify = median_seconds(["svtool", "identify", system, many, clips[1]], runs=5)
    heading = ["verify (s)", f"identify among {VECTORS:,} speakers (s)", "ratio"]
    print_table(heading, [[verify, identify, identify / verify]])

    _write_vectors(many, system, real, speakers=VECTORS // RECORDINGS_PER_SPEAKER)
    heading = [
        "",
        "recordings",
        "speakers",
        "clusters",
        "adjusted Rand index",
        "seconds",
        "peak (MiB)",
    ]
    sets = {"eval": real, "made up": many}
    print_table(
        heading, (_clustering_row(name, system, sets[name], work / "utt2spk") for name in sets)
    )
    shutil.rmtree(work)

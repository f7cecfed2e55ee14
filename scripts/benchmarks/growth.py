"""Commands whose time once grew too fast, each at one size and at ten times that."""

import shutil
from argparse import Namespace
from pathlib import Path

import numpy as np

from benchmarks.conditions import trained_system
from benchmarks.timing import Timing, fresh, print_table, svtool, timed
from svtool.archives.models import load_model
from svtool.archives.utterances import UtteranceRow, Utterances
from svtool.system.embeddings import Embeddings
from svtool.system.gallery import Gallery
from svtool.system.model import SYSTEM

UTTERANCES_PER_SPEAKER = 10
NONTARGETS_PER_UTTERANCE = 25


def _listed(folder: Path, count: int, wav: Path) -> Path:
    """A data directory of so many utterances, each a session of its own."""
    fresh(folder)
    ids = [f"s{n // UTTERANCES_PER_SPEAKER:06}-{n:07}x" for n in range(count)]
    (folder / "wav.scp").write_text("".join(f"{name} {wav}\n" for name in ids))
    (folder / "utt2spk").write_text("".join(f"{name} {name[:7]}\n" for name in ids))
    return folder


def _gallery(path: Path, count: int, system: Path, wav: Path) -> Path:
    """A gallery of so many speakers, with random vectors."""
    path.unlink(missing_ok=True)
    svtool("enrol", system, wav, path, "--speaker=first")
    system_file = load_model(system, SYSTEM)
    one = Gallery.read(path, system_file).embeddings
    vectors = np.random.default_rng(0).standard_normal((count, one.vectors.shape[1]), np.float32)
    embeddings = Embeddings.of(vectors, one.speech_seconds.repeat(count), one.quality.repeat(count))
    rows = [UtteranceRow("", f"s{n}", 0, "", f"s{n}") for n in range(count)]
    Gallery(Utterances.of_rows(rows), embeddings).write(path, system_file)
    return path


def run(speech: Path, arguments: Namespace) -> None:
    """Prints both times and their ratio, which should stay under twelve."""
    work = fresh(arguments.work / "growth")
    system = trained_system(arguments)
    wav = min((speech / "eval").rglob("*.wav"))

    def thinned_trials(count: int) -> Timing:
        thin = count // 2 // NONTARGETS_PER_UTTERANCE
        return svtool(
            "make-trials", _listed(work / "data", count, wav), work / "trials", "--thin", thin
        )

    def all_trials(count: int) -> Timing:
        utterances = round((2 * count) ** 0.5)
        return svtool("make-trials", _listed(work / "data", utterances, wav), work / "trials")

    def enrolment(count: int) -> Timing:
        gallery = _gallery(work / "gallery.h5", count, system, wav)
        return svtool("enrol", system, wav, gallery, "--speaker=new")

    def refusal(count: int) -> Timing:
        training = f"svtool train {_listed(work / 'data', count, wav)} {work}/system.h5 --rank 8192"
        return timed(["bash", "-c", f"{training} 2>&1 | grep -e --rank"])

    cases = [
        ("`make-trials --thin`, for 25 non-targets each", "utterances", 20_000, thinned_trials),
        ("`make-trials`, all pairs", "trials", 20_000_000, all_trials),
        ("`enrol` of one file", "speakers", 2_000, enrolment),
        ("`train --rank 8192`, to its refusal", "utterances", 3_000, refusal),
    ]
    rows = []
    for name, unit, size, measure in cases:
        small, large = measure(size), measure(10 * size)
        ratio = large.seconds / small.seconds
        rows.append([name, f"{size:,} {unit}", small.seconds, large.seconds, ratio, large.peak_mib])
    print_table(["", "size", "seconds", "at ten times", "ratio", "its peak (MiB)"], rows)
    shutil.rmtree(work)

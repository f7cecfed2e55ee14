"""Four million trials from vectors to an EER, in Kaldi and in svtool."""

import json
from argparse import Namespace
from pathlib import Path

import numpy as np

from benchmarks.timing import fresh, in_sequence, print_table, svtool, timed

DIMENSION = 200
ENROLMENTS = 2000  # each against as many tests
TRAINING_SPEAKERS = 2000
VECTORS_PER_SPEAKER = 10
SPEAKER_DEVIATION = 0.45  # of the speakers' means; that within a speaker is 1
KALDI_SCRIPT = """set -eo pipefail
ivector-plda-scoring plda ark:eval.ark ark:eval.ark "cut -d' ' -f1,2 trials |" kaldi.scores
paste -d' ' kaldi.scores trials | awk '{ print $3, $6 }' | compute-eer -"""


def _draw_vectors(
    work: Path, name: str, speaker_count: int, rng: np.random.Generator
) -> list[tuple[str, int]]:
    """Writes random vectors to NAME.h5 and NAME.ark, and returns each one's id and speaker."""
    speakers = np.tile(np.arange(speaker_count), VECTORS_PER_SPEAKER)
    means = SPEAKER_DEVIATION * rng.normal(size=(speaker_count, DIMENSION))
    vectors = means[speakers] + rng.normal(size=(len(speakers), DIMENSION))
    ids = [f"{name}{speaker:05}-{row:06}" for row, speaker in enumerate(speakers)]
    np.savez(work / f"{name}.npz", ids=ids, speakers=speakers, vectors=vectors)
    svtool("convert", f"{name}.npz", f"{name}.h5", cwd=work)
    svtool("convert", f"{name}.h5", f"{name}.ark", cwd=work)
    return list(zip(ids, speakers.tolist(), strict=True))


def _make_inputs(work: Path) -> None:
    """Writes the training vectors with their spk2utt, and the test vectors with their trials."""
    rng = np.random.default_rng(0)
    ids_by_speaker: dict[int, list[str]] = {}
    for vector_id, speaker in _draw_vectors(work, "train", TRAINING_SPEAKERS, rng):
        ids_by_speaker.setdefault(speaker, []).append(vector_id)
    lines = [f"{speaker} {' '.join(ids)}\n" for speaker, ids in ids_by_speaker.items()]
    (work / "spk2utt").write_text("".join(lines))

    labelled_ids = _draw_vectors(work, "eval", 2 * ENROLMENTS // VECTORS_PER_SPEAKER, rng)
    with (work / "trials").open("w") as trials:
        for enrol_id, enrol_speaker in labelled_ids[:ENROLMENTS]:
            for test_id, test_speaker in labelled_ids[ENROLMENTS:]:
                label = "target" if enrol_speaker == test_speaker else "nontarget"
                trials.write(f"{enrol_id} {test_id} {label}\n")


def run(speech: Path, arguments: Namespace) -> None:
    """Prints the time, memory and EER of PLDA scoring and evaluation in each toolkit."""
    work = fresh(arguments.work / "trials")
    _make_inputs(work)
    timed(["ivector-compute-plda", "ark:spk2utt", "ark:train.ark", "plda"], work)
    svtool("train-plda", "train.h5", "plda.h5", cwd=work)

    kaldi = timed(["bash", "-c", KALDI_SCRIPT], work)
    rows = [["Kaldi", kaldi.seconds, 1.0, kaldi.peak_mib, float(kaldi.output)]]
    for scores, title in (("scores", "svtool"), ("scores.h5", "svtool, scores in HDF5")):
        scoring = svtool("score", "eval.h5", "trials", scores, "--model", "plda.h5", cwd=work)
        evaluation = svtool("eval-eer", scores, "trials", "--json", cwd=work)
        both = in_sequence([scoring, evaluation])
        eer = json.loads(evaluation.output)["eer"]
        rows.append([title, both.seconds, kaldi.seconds / both.seconds, both.peak_mib, 100 * eer])
    print_table([f"{ENROLMENTS**2:,} trials", "seconds", "ratio", "peak (MiB)", "EER (%)"], rows)

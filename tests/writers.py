"""A small call of every command that writes."""

from pathlib import Path

from tests.support import svtool, write

SWEEP_RESULTS = "gsv-plda-beta1\teval\teer\t0.1\ngsv-plda-beta1\teval\ttrials\t9\n"
# Each command's inputs and options, and a file that it writes. A word that names a file of
# `trained` stands for that file. Where the written file is in a folder, the output is the folder.
WRITERS = {
    "train": ("train --augment=1 --rank=4 --components=2", "out.h5"),
    "copy-plan": ("", "out.toml"),
    "adapt": ("system/system.h5 eval", "out.h5"),
    "enrol": ("system/system.h5 wav/voice02-00.wav --speaker=a", "out.h5"),
    "diarise": ("system/system.h5 wav/voice02-00.wav", "out"),
    "cluster": ("system/system.h5 eval", "out"),
    "extract-mfcc": ("eval", "out.h5"),
    "train-ubm": ("eval.h5 --components=2", "out.h5"),
    "extract-stats": ("ubm.h5 eval.h5", "out.h5"),
    "train-tvm": ("ubm.h5 eval.h5 --rank=3", "out.h5"),
    "train-mfa": ("ubm.h5 eval.h5 --rank=2", "out.h5"),
    "train-relevance": ("ubm.h5 eval.h5", "out.h5"),
    "train-jfa": ("ubm.h5 eval.h5 --voices=2 --channels=2", "out.h5"),
    "extract-vectors": ("tvm.h5 eval.h5", "out.h5"),
    "join-vectors": ("eval.ivector.h5 eval.ivector.h5", "out.h5"),
    "train-plda": ("eval.ivector.h5", "out.h5"),
    "adapt-plda": ("plda.h5 eval.ivector.h5", "out.h5"),
    "train-cosine": ("eval.ivector.h5", "out.h5"),
    "train-svm": ("eval.ivector.h5", "out.h5"),
    "score": ("eval.ivector.h5 eval/trials", "out"),
    "classify": ("plda.h5 eval.ivector.h5 --enrol train.ivector.h5", "out"),
    "train-calibration": ("scores eval/trials", "out.h5"),
    "calibrate": ("calibration.h5 scores", "out"),
    "report": ("scores eval/trials --bootstrap=0", "out.html"),
    "plot-det": ("scores eval/trials", "out.png"),
    "tabulate": ("index", "out"),
    "summarise": ("results.tsv", "out"),
    "plot-study": ("results.tsv", "out/plda.png"),
    "prepare": ("folder wav", "out/wav.scp"),
    "subset-data": ("eval --speakers=2", "out/wav.scp"),
    "combine-data": ("eval train", "out/wav.scp"),
    "make-trials": ("eval", "out"),
    "make-voices": ("--speakers=6 --utterances=4 --seconds=0.5", "out/wav/voice00-00.wav"),
    "merge": ("eval.h5", "out.h5"),
    "convert": ("eval.ivector.h5", "out.scp"),
}


def make_inputs(trained):
    """Writes, in the working directory, the inputs that `trained` lacks."""
    write(Path("results.tsv"), SWEEP_RESULTS)
    write(Path("index"), "a b results.tsv\n")
    svtool("train-calibration", trained / "scores", trained / "eval/trials", "calibration.h5")


def arguments_of(name, trained):
    """A command's inputs and options, and the name of its output."""
    words, written_name = WRITERS[name]
    arguments = [trained / word if (trained / word).exists() else word for word in words.split()]
    return arguments, written_name.split("/")[0]

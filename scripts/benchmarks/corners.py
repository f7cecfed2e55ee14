"""Every command, kind and back end beside its floor, from the command line and from Python."""

import json
import os
import re
import sys
import time
from argparse import Namespace
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.timing import fresh, print_table, svtool, timed, warm
from svtool.cli.stage_command import StageCommand
from svtool.commands import NAMES
from svtool.compute.threads import available_cores
from svtool.models.kinds import KINDS

# A command is over its floor if it takes longer than both of these.
SLOW_SECONDS = 2
SLOW_FLOORS = 2
RATE = 16000

# Folders of audio: few files, many files and one long file; then other formats.
SIZES = ("ten-files", "20000-seconds", "three-hours")
FORMATS = ("flac", "48k")
MFA_KINDS = ("mfalv", "mfasv")
TRIALS = "eval/trials"
CASES = (
    *(f"extract-mfcc {name} {name}.h5" for name in (*SIZES, *FORMATS, "train", "eval")),
    "extract-mfcc eval out.h5 --cmn warp",
    "extract-mfcc eval out.h5 --cmn sliding --filter-bank librosa",
    "extract-mfcc eval out.h5 --features fbank --delta-order 0",
    "extract-mfcc flac out.h5 --augment 3",
    "validate-data eval",
    "validate-data 20000-seconds",
    "train-ubm ten-files.h5 out.h5 --components 16",
    "train-ubm three-hours.h5 out.h5",
    "train-ubm train.h5 ubm.h5",
    *(f"extract-stats ubm.h5 {name}.h5 {name}.stats.h5" for name in ("train", "eval", *SIZES)),
    "train-tvm ubm.h5 train.stats.h5 tvm.h5",
    "train-tvm ubm.h5 train.h5 out.h5 --evector --rank 100",
    "train-tvm ubm.h5 20000-seconds.stats.h5 out.h5 --rank 50 --iters 2",
    "train-mfa ubm.h5 train.h5 mfa.h5",
    "train-relevance ubm.h5 train.stats.h5 relevance.h5",
    "train-jfa ubm.h5 train.stats.h5 jfa.h5",
    *(f"extract-vectors tvm.h5 {name}.h5 {name}.ivector.h5" for name in ("train", *SIZES)),
    *(
        f"extract-vectors tvm.h5 eval.stats.h5 eval.{kind}.h5 --kind {kind}"
        for kind in KINDS
        if kind not in MFA_KINDS
    ),
    *(f"extract-vectors mfa.h5 eval.h5 eval.{kind}.h5 --kind {kind}" for kind in MFA_KINDS),
    "extract-vectors relevance.h5 train.stats.h5 out.h5 --kind gumi --adaptive",
    "extract-vectors tvm.h5 train.stats.h5 train.gumi.h5 --kind gumi",
    "join-vectors eval.gsv.h5 eval.mfalv.h5 out.h5",
    "merge train.h5 out.h5",
    "merge train.ivector.h5 cohort.h5 --subset cohort",
    "convert train.h5 out.ark",
    "convert out.ark out.h5",
    "convert 20000-seconds.ivector.h5 out.scp",
    "info train.h5",
    "train-plda train.ivector.h5 plda.h5",
    "train-plda train.ivector.h5 ht.h5 --degrees 10",
    "train-plda train.ivector.h5 out.h5 --channel-rank 50 --lda-dim 150 --wccn",
    "train-plda eval.gsv.h5 gsv-plda.h5",
    "adapt-plda plda.h5 20000-seconds.ivector.h5 out.h5",
    "train-cosine eval.gumi.h5 nap.h5 --nap-rank 40",
    "train-svm train.gumi.h5 background.h5 --background",
    "train-svm train.gumi.h5 svm.h5",
    "classify svm.h5 eval.gumi.h5 out",
    "classify plda.h5 eval.ivector.h5 ranking --enrol eval.ivector.h5",
    "eval-accuracy ranking eval/utt2spk",
    f"score eval.ivector.h5 {TRIALS} cosine.scores",
    f"score eval.ivector.h5 {TRIALS} scores --model plda.h5",
    f"score eval.ivector.h5 {TRIALS} out --model plda.h5 --norm as --cohort 20000-seconds.ivector.h5",
    f"score eval.ivector.h5 {TRIALS} out --model ht.h5 --norm zt --cohort cohort.h5",
    f"score eval.gsv.h5 {TRIALS} out --model gsv-plda.h5",
    f"score eval.gumi.h5 {TRIALS} out --model background.h5",
    f"score eval.stats.h5 {TRIALS} out --model jfa.h5",
    f"score eval.h5 {TRIALS} out --model ubm.h5",
    f"eval-eer scores {TRIALS} --genders eval",
    f"compare scores cosine.scores {TRIALS}",
    f"train-calibration scores cosine.scores {TRIALS} fusion.h5 --durations eval.h5",
    "calibrate fusion.h5 scores cosine.scores out --durations eval.h5",
    f"plot-det scores cosine.scores {TRIALS} out.png",
    f"report scores {TRIALS} out.html",
    "tabulate index out",
    "summarise results.tsv out",
    "plot-study results.tsv figures",
    "prepare folder 20000-seconds listed",
    "subset-data listed some --speakers 100",
    "combine-data listed some combined",
    "make-trials eval out",
    "make-voices voices",
    "train voices/train system.h5",
    "train voices/train out.h5 --extractor mfa.h5",
    "copy-plan plan.toml",
    "extract-vectors system.h5 flac out.h5",
    "adapt system.h5 flac out.h5",
    "score flac flac/trials out --model system.h5",
    "enrol system.h5 flac gallery.h5",
    "identify system.h5 gallery.h5 ten-files/0/0.wav --one-speaker",
    "identify system.h5 gallery.h5 48k --table out.csv --one-speaker",
    "verify system.h5 ten-files/0/0.wav three-hours/0/0.wav@0-1200 --one-speaker",
    "verify system.h5 ten-files/0/0.wav ten-files/1/1.wav --report case.html --one-speaker",
    "adapt system.h5 flac out.h5 --questioned 48k",
    "diarise system.h5 three-hours/0/0.wav@0-1200 out.rttm --gallery gallery.h5",
    "cluster system.h5 flac utt2spk",
)


def _make_audio(speech: Path, work: Path) -> None:
    """Writes the folders of SIZES and FORMATS, from the speech of eval."""

    def save(name: str, samples: np.ndarray, rate: int = RATE) -> None:
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(work / name, samples, rate)

    wavs = sorted((speech / "eval").rglob("*.wav"))
    all_samples = np.concatenate([soundfile.read(wav, dtype="int16")[0] for wav in wavs])
    save("three-hours/0/0.wav", np.resize(all_samples, 3 * 3600 * RATE))
    for number in range(20_000):
        speaker = number // 20
        start = number * 7000  # the seconds overlap, so that eval has enough of them
        save(f"20000-seconds/{speaker}/{number}.wav", all_samples[start : start + RATE])
    for number, wav in enumerate(wavs[::3]):
        samples, _ = soundfile.read(wav, dtype="int16")
        save(f"flac/{wav.parent.name}/{wav.stem}.flac", samples)
        save(f"48k/{wav.parent.name}/{wav.name}", soxr.resample(samples, 1, 3), 3 * RATE)
        if number < 10:
            save(f"ten-files/{number}/{number}.wav", samples)


def _make_inputs(speech: Path, work: Path) -> None:
    """Writes every input of CASES that no earlier case writes."""
    _make_audio(speech, work)
    for name in ("train", "eval"):
        (work / name).symlink_to(speech / name)
    svtool("make-trials", "flac", "flac/trials", cwd=work)
    training_lines = (speech / "train/utt2spk").read_text().splitlines(keepends=True)
    (work / "cohort").write_text("".join(training_lines[::10]))
    (work / "results.tsv").write_text(
        "gsv-plda-beta1\teval\teer\t0.1\n"
        "gsv-plda-beta1\teval\ttrials\t999\n"
        "gsv-plda-beta2\teval\teer\t0.1\n"
        "gsv-plda-beta2\teval\ttrials\t999\n"
    )
    (work / "index").write_text("a b results.tsv\n")


def _seconds_from_python(words: list[str]) -> float:
    """A command's time in this process, whose libraries and kernels are loaded already."""
    command = StageCommand(words[0])
    arguments, options = command.call(command.parse(words[1:]))
    started = time.perf_counter()
    command.declared.run(arguments, options)
    return time.perf_counter() - started


def _floor(words: list[str], work: Path) -> tuple[float, dict[str, float]]:
    """A command's floor on all cores, and the seconds beyond it by line of svtool, most first."""
    sampler = [sys.executable, "-m", "benchmarks.floor", *words]
    process = timed(sampler, work, NSLOTS=1, OPENBLAS_NUM_THREADS=1)
    seconds = json.loads(process.output)
    unsampled = process.seconds - sum(seconds.values())  # starting Python, and exiting
    start_up = unsampled + seconds.pop("start-up", 0)
    serial = seconds.pop("serial", 0)
    parallel = seconds.pop("parallel", 0)
    return start_up + serial + parallel / available_cores(), seconds


def _time_case(case: str, work: Path) -> list[object]:
    """One row of the table. Progress goes to standard error, with a slow case's costliest lines."""
    words = case.split()
    for word in words:
        if (work / word).is_dir():
            warm(file for file in (work / word).rglob("*.*") if file.is_file())
    for output in work.glob("out*"):  # a command replaces no other kind of file
        if output.name not in words[1:2]:
            output.unlink()
    floor, seconds_by_line = _floor(words, work)
    seconds = svtool(*words, cwd=work).seconds

    ratio = f"{seconds / floor:.1f}"
    costliest_lines = []
    if seconds > SLOW_SECONDS and seconds > SLOW_FLOORS * floor:
        ratio += " **over**"
        costliest_lines = list(seconds_by_line.items())[:5]
    print(f"{case}: {seconds:.1f} s, floor {floor:.1f}", *costliest_lines, file=sys.stderr)
    return [f"`{case}`", seconds, _seconds_from_python(words), floor, ratio]


def run(speech: Path, arguments: Namespace) -> None:
    """Prints the time and floor of each case. `--only` reuses the files of an earlier run."""
    untimed = set(NAMES) - {case.split()[0] for case in CASES}
    if untimed:
        sys.exit(f"No case for {', '.join(untimed)}.")
    work = arguments.work / "corners"
    if arguments.only:
        cases = [case for case in CASES if re.search(arguments.only, case)]
    else:
        cases = list(CASES)
        _make_inputs(speech, fresh(work))
    os.chdir(work)
    rows = [_time_case(case, work) for case in cases]
    print_table(["case", "command (s)", "from Python (s)", "floor (s)", "command / floor"], rows)

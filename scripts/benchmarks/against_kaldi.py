"""The i-vector system from WAV files to scores, in Kaldi and in svtool."""

import json
from argparse import Namespace
from pathlib import Path

from benchmarks.timing import CHECKOUT, Timing, fresh, in_sequence, print_table, svtool, timed, warm

KALDI_SCRIPT = CHECKOUT / "scripts/kaldi-ivector"
TVM_ITERATIONS = 5
SVTOOL_RUNS = 3  # a pause of a second would show in one of them, and not in Kaldi's minutes


def _stages(
    speech: Path, components: int, rank: int, subset: Path | None = None, exact: bool = False
) -> dict[str, list[list[object]]]:
    """svtool's commands, under the names of Kaldi's stages. Like Kaldi, it leaves Ψ fixed."""
    frontend = ["--config", CHECKOUT / "conf/mfcc-kaldi.conf"]
    if subset:
        frontend += ["--subset", subset]
    tvm_options = ["--rank", rank, "--iters", TVM_ITERATIONS, "--no-update-variances"]
    tvm_options += ["--exact"] if exact else []
    return {
        "features": [
            ["extract-mfcc", speech / "train", "train.h5", *frontend],
            ["extract-mfcc", speech / "eval", "eval.h5", *frontend],
        ],
        "ubm": [["train-ubm", "train.h5", "ubm.h5", "--components", components]],
        "tvm": [
            ["extract-stats", "ubm.h5", "train.h5", "stats.h5", "--no-second-order"],
            ["train-tvm", "ubm.h5", "stats.h5", "tvm.h5", *tvm_options],
        ],
        "extract": [
            ["extract-vectors", "tvm.h5", "stats.h5", "train.ivector.h5"],
            ["extract-vectors", "tvm.h5", "eval.h5", "eval.ivector.h5"],
        ],
        "backend": [["train-plda", "train.ivector.h5", "plda.h5"]],
        "score": [
            ["score", "eval.ivector.h5", speech / "eval/trials", "scores", "--model", "plda.h5"]
        ],
    }


def _compile_kernels(speech: Path, work: Path) -> None:
    """Trains a tiny system, so that numba's compilation is not timed."""
    subset = work / "few"
    lines = (speech / "train/utt2spk").read_text().splitlines(keepends=True)
    subset.write_text("".join(lines[:20]))
    stages = _stages(speech, components=4, rank=2, subset=subset)
    training_features, _ = stages["features"]
    for command in (training_features, *stages["ubm"], *stages["tvm"]):
        svtool(*command, cwd=work)


def _run_kaldi(speech: Path, work: Path, arguments: Namespace) -> dict[str, float]:
    """What the Kaldi script reports: each stage's seconds, their `total`, and `eer_plda`."""
    process = timed(
        [KALDI_SCRIPT, speech / "train", speech / "eval", work],
        COMPONENTS=arguments.components,
        RANK=arguments.rank,
        TVM_ITERS=TVM_ITERATIONS,
    )
    return {name: float(value) for name, value in map(str.split, process.output.splitlines())}


def _run_svtool(
    speech: Path, work: Path, arguments: Namespace, exact: bool = False
) -> dict[str, Timing]:
    """The timing of each stage, and their `total`."""
    timings = {}
    stages = _stages(speech, arguments.components, arguments.rank, exact=exact)
    for stage, commands in stages.items():
        timings[stage] = in_sequence([svtool(*command, cwd=work) for command in commands])
    timings["total"] = in_sequence(list(timings.values()))
    return timings


def _eer_percent(scores: Path, speech: Path) -> float:
    evaluation = svtool("eval-eer", scores, speech / "eval/trials", "--json")
    return 100 * json.loads(evaluation.output)["eer"]


def run(speech: Path, arguments: Namespace) -> None:
    """Prints the time of each stage in both toolkits, and the EER of each."""
    wavs = [wav for name in ("train", "eval") for wav in (speech / name).rglob("*.wav")]
    _compile_kernels(speech, fresh(arguments.work / "svtool"))

    kaldi_work = fresh(arguments.work / "kaldi")
    warm(wavs)
    kaldi = _run_kaldi(speech, kaldi_work, arguments)

    svtool_work = arguments.work / "svtool"
    warm(wavs)
    runs = [_run_svtool(speech, fresh(svtool_work), arguments) for _ in range(SVTOOL_RUNS)]
    timings = sorted(runs, key=lambda run: run["total"].seconds)[SVTOOL_RUNS // 2]

    rows = [
        [stage, kaldi[stage], timing.seconds, kaldi[stage] / timing.seconds, timing.peak_mib]
        for stage, timing in timings.items()
    ]
    print(
        f"{arguments.components} components, rank {arguments.rank}, {TVM_ITERATIONS} iterations\n"
    )
    print_table(["stage", "Kaldi (s)", "svtool (s)", "ratio", "svtool's peak (MiB)"], rows)
    print(
        "The median of svtool's totals:", ", ".join(f"{run['total'].seconds:.2f}" for run in runs)
    )
    kaldi_eer = _eer_percent(kaldi_work / "scores.plda", speech)
    svtool_eer = _eer_percent(svtool_work / "scores", speech)
    print(
        f"PLDA EER: Kaldi {kaldi_eer:.2f} % ({kaldi['eer_plda']:.2f} % by compute-eer), "
        f"svtool {svtool_eer:.2f} %\n"
    )

    exact_work = fresh(arguments.work / "svtool-exact")
    exact = _run_svtool(speech, exact_work, arguments, exact=True)
    print(
        f"With --exact: tvm {exact['tvm'].seconds:.2f} s, total {exact['total'].seconds:.2f} s, "
        f"ratio {kaldi['total'] / exact['total'].seconds:.2f}, "
        f"EER {_eer_percent(exact_work / 'scores', speech):.2f} %\n"
    )

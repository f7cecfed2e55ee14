"""The i-vector system from WAV files to scores, in Kaldi and in svtool."""

import json
from argparse import Namespace
from pathlib import Path

from benchmarks.timing import CHECKOUT, Timing, fresh, print_table, svtool, timed, warm


def _stages(
    speech: Path, components: int, rank: int, *narrow: object
) -> dict[str, list[list[object]]]:
    """svtool's commands, under the names of the peer's stages. Like the peer, it leaves Ψ fixed."""
    frontend = ["--config", CHECKOUT / "conf/mfcc-kaldi.conf", *narrow]
    return {
        "features": [
            ["extract-mfcc", speech / name, f"{name}.h5", *frontend] for name in ("train", "eval")
        ],
        "ubm": [["train-ubm", "train.h5", "ubm.h5", "--components", components]],
        "tvm": [
            ["extract-stats", "ubm.h5", "train.h5", "stats.h5", "--no-second-order"],
            [
                "train-tvm",
                "ubm.h5",
                "stats.h5",
                "tvm.h5",
                "--rank",
                rank,
                "--iters",
                5,
                "--no-update-variances",
            ],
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
    few = work / "few"
    few.write_text("".join((speech / "train/utt2spk").read_text().splitlines(keepends=True)[:20]))
    stages = _stages(speech, 4, 2, "--subset", few)
    for command in (stages["features"][0], *stages["ubm"], *stages["tvm"]):
        svtool(*command, cwd=work)


def _eer(scores: Path, speech: Path) -> float:
    return (
        100 * json.loads(svtool("eval-eer", scores, speech / "eval/trials", "--json").output)["eer"]
    )


def run(speech: Path, arguments: Namespace) -> None:
    wavs = [wav for name in ("train", "eval") for wav in (speech / name).rglob("*.wav")]
    components, rank = arguments.components, arguments.rank
    _compile_kernels(speech, fresh(arguments.work / "svtool"))

    theirs = fresh(arguments.work / "kaldi")
    warm(wavs)
    peer = [arguments.shared / "peers/kaldi-ivector", speech / "train", speech / "eval", theirs]
    report = timed(peer, COMPONENTS=components, RANK=rank, TVM_ITERS=5).output
    kaldi = {name: float(value) for name, value in map(str.split, report.splitlines())}

    ours = fresh(arguments.work / "svtool")
    warm(wavs)
    stages = _stages(speech, components, rank)
    timings: dict[str, list[Timing]] = {
        name: [svtool(*c, cwd=ours) for c in own] for name, own in stages.items()
    }
    timings["total"] = [timing for own in timings.values() for timing in own]

    rows = []
    for name, own in timings.items():
        seconds = sum(timing.seconds for timing in own)
        rows.append(
            [
                name,
                kaldi[name],
                seconds,
                kaldi[name] / seconds,
                max(t.peak_bytes for t in own) >> 20,
            ]
        )
    print(f"{components} components, rank {rank}, 5 iterations\n")
    print_table(["stage", "Kaldi (s)", "svtool (s)", "ratio", "svtool's peak (MiB)"], rows)
    eers = _eer(theirs / "scores.plda", speech), _eer(ours / "scores", speech)
    print(
        f"PLDA EER: Kaldi {eers[0]:.2f} % ({kaldi['eer_plda']:.2f} % by compute-eer), svtool {eers[1]:.2f} %\n"
    )

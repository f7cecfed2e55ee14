"""What pruning costs each kind of vector, and our PLDA on Kaldi's i-vectors (after `kaldi`)."""

from argparse import Namespace
from pathlib import Path

from benchmarks.timing import fresh, print_table
from svtool import api
from svtool.models.gmm import Gmm
from svtool.models.kinds import KINDS
from svtool.models.tvm import Tvm


def _pruning(speech: Path, work: Path) -> None:
    feats, ubm, trials = work / "eval.h5", work / "ubm.h5", speech / "eval/trials"
    for name in ("train", "eval"):
        api.extract_mfcc(speech / name, work / f"{name}.h5")
    api.train_ubm(work / "train.h5", ubm)
    api.train_tvm(ubm, work / "train.h5", work / "tvm.h5", api.TvmOptions(iters=2))
    api.train_mfa(ubm, work / "train.h5", work / "mfa.h5")
    eers: dict[str, list[float]] = {name: [] for name in KINDS}
    for prune in (0, api.StatsOptions().prune):
        for aligner in ("ubm", "mfa"):
            api.extract_stats(
                work / f"{aligner}.h5",
                feats,
                work / f"{aligner}.stats.h5",
                api.StatsOptions(prune=prune),
            )
        for name, kind in KINDS.items():
            model, aligner = ("tvm", "ubm") if {Gmm, Tvm} & set(kind.models) else ("mfa", "mfa")
            api.extract_vectors(
                work / f"{model}.h5",
                work / f"{aligner}.stats.h5",
                work / "v.h5",
                api.VectorOptions(kind=name),
            )
            api.score(work / "v.h5", trials, work / "scores.h5")
            eers[name].append(100 * api.eval_eer(work / "scores.h5", trials)["eer"])
    print_table(
        ["kind", "cosine EER, unpruned (%)", "pruned (%)", "change"],
        [[n, a, b, f"{b - a:+.3f}"] for n, (a, b) in eers.items()],
    )


def _on_kaldis_vectors(speech: Path, kaldi: Path, work: Path) -> None:
    for name in ("train", "eval"):
        api.convert(
            kaldi / f"{name}.ivec.scp",
            work / f"{name}.h5",
            api.ConvertOptions(utt2spk=speech / name / "utt2spk"),
        )
    api.train_plda(work / "train.h5", work / "plda.h5")
    api.score(
        work / "eval.h5",
        trials := speech / "eval/trials",
        work / "scores",
        api.ScoreOptions(model=work / "plda.h5"),
    )
    eers = [
        100 * api.eval_eer(scores, trials)["eer"]
        for scores in (kaldi / "scores.plda", work / "scores")
    ]
    print_table(["on Kaldi's i-vectors", "Kaldi's PLDA", "svtool's"], [["EER (%)", *eers]])


def run(speech: Path, arguments: Namespace) -> None:
    _pruning(speech, fresh(arguments.work / "choices"))
    if (arguments.work / "kaldi/scores.plda").exists():
        _on_kaldis_vectors(speech, arguments.work / "kaldi", arguments.work / "choices")

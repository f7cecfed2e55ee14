"""What pruning costs each kind of vector, and our PLDA on Kaldi's i-vectors (after `kaldi`)."""

from argparse import Namespace
from pathlib import Path

from benchmarks.timing import fresh, print_table
from svtool import api
from svtool.models.gmm import Gmm
from svtool.models.kinds import KINDS
from svtool.models.tvm import Tvm


def _eer_percent(scores: Path, trials: Path) -> float:
    return 100 * api.eval_eer(scores, trials)["eer"]


def _cosine_eers(work: Path, trials: Path, prune: float) -> dict[str, float]:
    """The EER in percent of each kind of vector, with posteriors pruned at this threshold."""
    ubm_stats = work / "ubm.stats.h5"
    mfa_stats = work / "mfa.stats.h5"
    api.extract_stats(work / "ubm.h5", work / "eval.h5", ubm_stats, api.StatsOptions(prune=prune))
    api.extract_stats(work / "mfa.h5", work / "eval.h5", mfa_stats, api.StatsOptions(prune=prune))

    vectors = work / "vectors.h5"
    scores = work / "scores.h5"
    eers = {}
    for name, kind in KINDS.items():
        options = api.VectorOptions(kind=name)
        if Gmm in kind.models or Tvm in kind.models:
            api.extract_vectors(work / "tvm.h5", ubm_stats, vectors, options)
        else:
            api.extract_vectors(work / "mfa.h5", mfa_stats, vectors, options)
        api.score(vectors, trials, scores)
        eers[name] = _eer_percent(scores, trials)
    return eers


def _compare_pruning(speech: Path, work: Path) -> None:
    for name in ("train", "eval"):
        api.extract_mfcc(speech / name, work / f"{name}.h5")
    api.train_ubm(work / "train.h5", work / "ubm.h5")
    api.train_tvm(work / "ubm.h5", work / "train.h5", work / "tvm.h5", api.TvmOptions(iters=2))
    api.train_mfa(work / "ubm.h5", work / "train.h5", work / "mfa.h5")

    trials = speech / "eval/trials"
    unpruned = _cosine_eers(work, trials, prune=0)
    pruned = _cosine_eers(work, trials, prune=api.StatsOptions().prune)
    rows = [
        [name, unpruned[name], pruned[name], f"{pruned[name] - unpruned[name]:+.3f}"]
        for name in KINDS
    ]
    print_table(["kind", "cosine EER, unpruned (%)", "pruned (%)", "change"], rows)


def _compare_plda(speech: Path, kaldi_work: Path, work: Path) -> None:
    for name in ("train", "eval"):
        options = api.ConvertOptions(utt2spk=speech / name / "utt2spk")
        api.convert(kaldi_work / f"{name}.ivec.scp", work / f"{name}.h5", options)
    trials = speech / "eval/trials"
    api.train_plda(work / "train.h5", work / "plda.h5")
    api.score(work / "eval.h5", trials, work / "scores", api.ScoreOptions(model=work / "plda.h5"))

    kaldi_eer = _eer_percent(kaldi_work / "scores.plda", trials)
    svtool_eer = _eer_percent(work / "scores", trials)
    print_table(
        ["on Kaldi's i-vectors", "Kaldi's PLDA", "svtool's"], [["EER (%)", kaldi_eer, svtool_eer]]
    )


def run(speech: Path, arguments: Namespace) -> None:
    """Prints the table of pruning and, if the part `kaldi` has run, that of PLDA."""
    work = fresh(arguments.work / "choices")
    _compare_pruning(speech, work)
    kaldi_work = arguments.work / "kaldi"
    if (kaldi_work / "scores.plda").exists():
        _compare_plda(speech, kaldi_work, fresh(work / "plda"))

"""Every normalisation with every back end, against the definitions applied to raw scores."""

import shutil
from functools import partial
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support import dataset, editing, refusal, scores, svtool, write

# The ending of each back end's archives, and the command that trains it.
BACK_ENDS = {
    "cosine": ("ivector.h5", ["train-cosine", "--wccn"]),
    "plda": ("ivector.h5", ["train-plda", "--channel-rank", 2]),
    "heavy-tailed": ("ivector.h5", ["train-plda", "--degrees", 5]),
    "svm": ("ivector.h5", ["train-svm", "--background", "--nap-rank", 2]),
    "jfa": ("stats.h5", ["train-jfa", "--voices", 4, "--channels", 3]),
    "gmm-ubm": ("h5", None),
}
TOP = 5


def speaker_of(utterance):
    return utterance.split("-")[0]


def standardised(score, cohort_scores, top=None):
    if top:
        cohort_scores = sorted(cohort_scores)[-top:]
    return (score - np.mean(cohort_scores)) / np.std(cohort_scores)


def definitions(raw, z_cohort, t_cohort):
    """Each normalisation as a function of a model and a test, given {(model, test): raw score}."""

    def z_norm(model, test, top=None):
        impostors = [name for name in z_cohort if speaker_of(name) != speaker_of(model)]
        return standardised(raw[model, test], [raw[model, name] for name in impostors], top)

    def t_norm(model, test, top=None):
        return standardised(raw[model, test], [raw[name, test] for name in t_cohort], top)

    def zt_norm(model, test):
        return standardised(z_norm(model, test), [z_norm(name, test) for name in t_cohort])

    def s_norm(model, test, top=None):
        return (z_norm(model, test, top) + t_norm(model, test, top)) / 2

    return {"z": z_norm, "t": t_norm, "zt": zt_norm, "s": s_norm, "as": partial(s_norm, top=TOP)}


def scored(utterances, model, pairs, work, *options):
    trials = write(work / "trials", "".join(f"{enrol} {test}\n" for enrol, test in pairs))
    svtool("score", utterances, trials, work / "scores", "--model", model, *options)
    return scores(work / "scores")


def raw_scores(utterances, model, pairs, work):
    pairs = list(pairs)
    return dict(zip(pairs, scored(utterances, model, pairs, work), strict=True))


def trained_back_end(backend, trained, work):
    ending, command = BACK_ENDS[backend]
    if command is None:
        return trained / "ubm.h5"
    if backend == "jfa":
        command = [*command, trained / "ubm.h5"]
    svtool(*command, trained / f"train.{ending}", work / "model.h5")
    return work / "model.h5"


@pytest.mark.parametrize("backend", BACK_ENDS)
def test_each_normalisation_equals_its_definition(trained, tmp_path, backend):
    model = trained_back_end(backend, trained, tmp_path)
    ending, _ = BACK_ENDS[backend]
    archive = trained / f"eval.{ending}"
    ids = dataset(archive, "ids")
    models = ids[:2]
    tests = ids[5:8]
    z_cohort = ids[12::3]
    t_cohort = ids[13::4]
    raw = raw_scores(archive, model, product(models + t_cohort, tests + z_cohort), tmp_path)

    for side, members in (("z", z_cohort), ("t", t_cohort)):
        subset = write(tmp_path / side, "\n".join(members))
        svtool("merge", archive, tmp_path / f"{side}.h5", "--subset", subset)
    pairs = list(product(models, tests))
    for norm, definition in definitions(raw, z_cohort, t_cohort).items():
        sides = norm if norm in ("z", "t") else "zt"
        options = [f"--{side}-cohort={tmp_path / side}.h5" for side in sides] + ["--memory=8K"]
        if norm == "as":
            options += ["--cohort-top", TOP]
        normalised = scored(archive, model, pairs, tmp_path, "--norm", norm, *options)
        expected = [definition(enrol, test) for enrol, test in pairs]
        assert_allclose(normalised, expected, rtol=2e-3, atol=2e-3)


def test_a_whole_systems_scores_are_normalised_by_a_cohort_of_audio(trained, system, tmp_path):
    data = trained / "eval"
    ids = dataset(trained / "eval.h5", "ids")
    models = ids[:2]
    tests = ids[5:8]
    cohort = ids[12::4]
    cohort_list = write(tmp_path / "cohort.list", "\n".join(cohort))
    svtool("subset-data", data, tmp_path / "cohort", "--subset", cohort_list)
    # Most of a cohort's ratios lie at the lower bound, so those before it are normalised.
    unbounded = shutil.copy(system, tmp_path / "unbounded.h5")
    with editing(unbounded) as file:
        file["wide/calibration/llr_range"][:] = -1e6, 1e6
    raw = raw_scores(data, unbounded, product(models + cohort, tests + cohort), tmp_path)

    pairs = list(product(models, tests))
    options = ["--norm", "s", "--cohort", tmp_path / "cohort"]
    s_norm = definitions(raw, cohort, cohort)["s"]
    expected = [s_norm(enrol, test) for enrol, test in pairs]
    assert_allclose(scored(data, system, pairs, tmp_path, *options), expected, rtol=2e-3, atol=2e-3)


def test_an_svms_stored_speakers_are_normalised_by_a_cohort_of_vectors(trained, tmp_path):
    svm = tmp_path / "svm.h5"
    svtool("train-svm", trained / "train.ivector.h5", svm)
    archive = trained / "eval.ivector.h5"
    ids = dataset(archive, "ids")
    speakers = dataset(svm, "speakers")[:2]
    tests = ids[:3]
    raw = raw_scores(archive, svm, product(speakers, ids), tmp_path)
    raw |= raw_scores(archive, svm, product(ids, tests), tmp_path)

    pairs = list(product(speakers, tests))
    normalised = scored(archive, svm, pairs, tmp_path, "--norm", "s", "--cohort", archive)
    s_norm = definitions(raw, ids, ids)["s"]
    assert_allclose(normalised, [s_norm(enrol, test) for enrol, test in pairs], atol=2e-3)


def test_a_norm_and_a_cohort_need_each_other(trained, tmp_path):
    command = "score", trained / "eval.ivector.h5", trained / "eval/trials", tmp_path / "scores"
    assert "needs --cohort" in refusal(
        *command, "--norm", "zt", "--z-cohort", trained / "train.ivector.h5"
    )
    assert "only with --norm" in refusal(*command, "--cohort", trained / "train.ivector.h5")


def test_transforms_trained_on_one_set_stand_in_front_of_another_back_end(trained, tmp_path):
    svtool(
        "train-cosine",
        trained / "train.ivector.h5",
        tmp_path / "nap.h5",
        "--nap-rank",
        3,
        "--lda-dim",
        7,
    )
    svtool(
        "train-plda",
        trained / "eval.ivector.h5",
        tmp_path / "plda.h5",
        "--transforms",
        tmp_path / "nap.h5",
    )
    nuisance = "transforms/1/directions"
    assert_allclose(dataset(tmp_path / "plda.h5", nuisance), dataset(tmp_path / "nap.h5", nuisance))
    assert dataset(tmp_path / "plda.h5", "axes").shape == (7, 7)

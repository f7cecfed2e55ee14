"""Every normalisation with every back end, against the definitions applied to raw scores."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support import dataset, refusal, scores, svtool, write

BACK_ENDS = {
    "cosine": ("ivector.h5", ["train-cosine", "--wccn"]),
    "plda": ("ivector.h5", ["train-plda", "--channel-rank", 2]),
    "heavy-tailed": ("ivector.h5", ["train-plda", "--degrees", 5]),
    "svm": ("ivector.h5", ["train-svm", "--background", "--nap-rank", 2]),
    "jfa": ("stats.h5", ["train-jfa", "--voices", 4, "--channels", 3]),
    "gmm-ubm": ("h5", None),
}


def standard(values, cohort):
    return (values - np.mean(cohort)) / np.std(cohort)


@pytest.mark.parametrize("backend", BACK_ENDS)
def test_each_normalisation_equals_its_definition(trained, tmp_path, backend):
    ending, training = BACK_ENDS[backend]
    material, model = (
        trained / f"eval.{ending}",
        tmp_path / "model.h5" if training else trained / "ubm.h5",
    )
    if training:
        svtool(
            *training,
            *[trained / "ubm.h5"] * (backend == "jfa"),
            trained / f"train.{ending}",
            model,
        )
    ids = dataset(material, "ids")
    enrol, test, z, t = ids[:2], ids[5:8], ids[12::3], ids[13::4]

    def scored(pairs, *options):
        write(tmp_path / "trials", "".join(f"{a} {b}\n" for a, b in pairs))
        svtool(
            "score", material, tmp_path / "trials", tmp_path / "scores", "--model", model, *options
        )
        return scores(tmp_path / "scores")

    pairs = list(product(enrol + t, test + z))
    raw = dict(zip(pairs, scored(pairs), strict=True))

    def z_norm(e, x, top=None):
        return standard(raw[e, x], sorted(raw[e, c] for c in z if c[:7] != e[:7])[-(top or 0) :])

    def t_norm(e, x, top=None):
        return standard(raw[e, x], sorted(raw[c, x] for c in t)[-(top or 0) :])

    definitions = {
        "z": z_norm,
        "t": t_norm,
        "zt": lambda e, x: standard(z_norm(e, x), [z_norm(c, x) for c in t]),
        "s": lambda e, x: (z_norm(e, x) + t_norm(e, x)) / 2,
        "as": lambda e, x: (z_norm(e, x, 5) + t_norm(e, x, 5)) / 2,
    }
    cohorts = ["--cohort-top", 5, "--memory", "8K"]
    for side, members in (("z", z), ("t", t)):
        svtool(
            "merge",
            material,
            tmp_path / f"{side}.h5",
            "--subset",
            write(tmp_path / side, "\n".join(members)),
        )
        cohorts += [f"--{side}-cohort", tmp_path / f"{side}.h5"]
    for norm, definition in definitions.items():
        trials = list(product(enrol, test))
        assert_allclose(
            scored(trials, "--norm", norm, *cohorts),
            [definition(*p) for p in trials],
            rtol=2e-3,
            atol=2e-3,
        )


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
    assert_allclose(
        *(dataset(tmp_path / name, "transforms/1/directions") for name in ("plda.h5", "nap.h5"))
    )
    assert dataset(tmp_path / "plda.h5", "axes").shape == (7, 7)

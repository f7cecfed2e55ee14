import numpy as np
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from svtool.backend.scatter import LabelledVectors
from svtool.backend.svm import Svm

RNG = np.random.default_rng(0)
LABELS = np.repeat(np.arange(6), 10)
BACKGROUND = (RNG.normal(size=(6, 80))[LABELS] + RNG.normal(size=(60, 80))).astype("f4")
TEST = RNG.normal(size=(9, 80))
MODEL = Svm.of_background((), LabelledVectors.of(BACKGROUND, LABELS), cost=0.5)


def libsvm(vectors, positive):
    return SVC(kernel="linear", C=0.5).fit(vectors, positive).decision_function(TEST)


def test_stored_speakers_are_libsvms_one_against_the_rest():
    model = MODEL.with_speakers(np.array(list("abcdef"), object), LABELS)
    found = model.matrix(model.enrol(np.arange(6), np.ones(6, int)), model.test(TEST))
    assert_allclose(found, [libsvm(BACKGROUND, k == LABELS) for k in range(6)], atol=1e-3)


def test_enrolments_are_libsvms_against_the_background():
    enrolments = [RNG.normal(size=(size, 80)) for size in (3, 1, 2, 1)]
    found = MODEL.matrix(
        MODEL.enrol(np.vstack(enrolments), np.array([3, 1, 2, 1])), MODEL.test(TEST)
    )
    expected = [
        libsvm(np.vstack([BACKGROUND, own]), np.arange(60 + len(own)) >= 60) for own in enrolments
    ]
    assert_allclose(found, expected, atol=1e-3)

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from svtool.backend.one_against_one import OneAgainstOne
from svtool.backend.scatter import LabelledVectors
from svtool.backend.svm import StoredSpeakers, Svm

RNG = np.random.default_rng(0)
LABELS = np.repeat(np.arange(6), 10)
BACKGROUND = (RNG.normal(size=(6, 80))[LABELS] + RNG.normal(size=(60, 80))).astype("f4")
TEST = RNG.normal(size=(9, 80))
MODEL = Svm.of_background((), LabelledVectors.of(BACKGROUND, LABELS), cost=0.5)


def libsvm(vectors, positive):
    return SVC(kernel="linear", C=0.5).fit(vectors, positive).decision_function(TEST)


def test_stored_speakers_are_libsvms_one_against_the_rest():
    model = MODEL.with_speakers(np.array(list("abcdef"), object), LABELS)
    speakers = np.array([4, 0, 5, 1, 3, 2])
    models = model.enrol(StoredSpeakers(speakers), np.ones(6, int))
    expected = [libsvm(BACKGROUND, speaker == LABELS) for speaker in speakers]
    assert_allclose(model.matrix(models, model.test(TEST)), expected, atol=1e-3)


@pytest.mark.parametrize("count", [2, 6])
def test_one_against_one_votes_as_libsvm_does_even_in_a_tie(count):
    rows = np.random.default_rng(1).permutation(10 * count)
    vectors, labels = BACKGROUND[rows], LABELS[rows]
    background = Svm.of_background((), LabelledVectors.of(vectors, labels), cost=0.5)
    model = OneAgainstOne.train(background, np.array(list("abcdef")[:count], object), labels)
    tests = np.random.default_rng(2).normal(size=(300, 80))
    speakers = model.enrol(StoredSpeakers(np.arange(count)), np.ones(count, int))
    votes = model.matrix(speakers, model.test(tests))
    expected = SVC(kernel="linear", C=0.5).fit(vectors, labels).predict(tests)
    assert (votes.argmax(axis=0) == expected).all() and len(set(expected)) == count
    assert (votes.sum(axis=0) == count * (count - 1) / 2).all()


def test_enrolments_are_libsvms_against_the_background():
    enrolments = [RNG.normal(size=(size, 80)) for size in (3, 1, 2, 1)]
    models = MODEL.enrol(np.vstack(enrolments), np.array([3, 1, 2, 1]))
    expected = [
        libsvm(np.vstack([BACKGROUND, targets]), np.arange(60 + len(targets)) >= 60)
        for targets in enrolments
    ]
    assert_allclose(MODEL.matrix(models, MODEL.test(TEST)), expected, atol=1e-3)


def test_vectors_of_integers_are_enrolled_as_vectors():
    vectors = RNG.integers(-2, 3, size=(2, 80))
    from_integers = MODEL.enrol(vectors, np.array([2]))
    from_floats = MODEL.enrol(vectors.astype(float), np.array([2]))
    assert_allclose(from_integers.rows, from_floats.rows)

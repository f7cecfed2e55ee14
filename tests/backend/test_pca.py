import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.backend.options import TransformSettings
from svtool.backend.scatter import LabelledVectors
from svtool.backend.transforms import apply_chain, train_chain


def shortened(vectors, size):
    blocks = np.array_split(vectors, 4)
    data = LabelledVectors(lambda: blocks, np.zeros(len(vectors), int))
    chain, _ = train_chain(data, TransformSettings(pca_dim=size, length_norm=False))
    return apply_chain(chain, vectors)


@pytest.mark.parametrize("count", [60, 500])
def test_the_leading_axes_are_divided_by_the_roots_of_their_singular_values(count):
    rng = np.random.default_rng(0)
    rotation, _ = np.linalg.qr(rng.normal(size=(120, 120)))
    vectors = 1000 + rng.normal(size=(count, 120)) * 0.9 ** np.arange(120) @ rotation
    left, values, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    expected = left[:, :10] * np.sqrt(values[:10])
    assert_allclose(abs(shortened(vectors, 10)), abs(expected), atol=2e-3)


def test_no_axis_is_kept_that_the_vectors_do_not_span():
    rng = np.random.default_rng(0)
    assert shortened(rng.normal(size=(80, 3)) @ rng.normal(size=(3, 50)), 20).shape == (80, 3)


def test_a_vector_that_is_short_enough_is_only_centred():
    vectors = np.random.default_rng(0).normal(size=(30, 8))
    assert_allclose(shortened(vectors, 8), vectors - vectors.mean(axis=0), atol=1e-12)

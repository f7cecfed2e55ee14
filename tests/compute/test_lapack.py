"""The kernels that call BLAS and LAPACK by address: their results, and what they refuse."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.compute.lapack import grouped_products, solve_packed
from tests.support import CHECKOUT


def read_only(array):
    array.flags.writeable = False
    return array


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def test_no_other_module_takes_a_raw_pointer():
    sources = (CHECKOUT / "svtool").rglob("*.py")
    assert [path.name for path in sources if ".ctypes" in path.read_text()] == ["lapack.py"]


@pytest.mark.parametrize("side_count", [1, 4])
def test_each_matrix_of_a_batch_solves_its_own_sides(side_count):
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(3, 5, 5))
    full = roots @ roots.mT
    matrices = np.array([matrix[np.triu_indices(5)] for matrix in full], np.float32)
    sides = rng.normal(size=(3, side_count, 5)).astype(np.float32)
    expected = np.linalg.solve(full + 2 * np.eye(5), sides.mT).mT

    log_determinants = solve_packed(matrices, sides, ridge=2, moments=False)

    assert_allclose(sides, expected, atol=1e-5)
    assert_allclose(log_determinants, np.linalg.slogdet(full + 2 * np.eye(5)).logabsdet, rtol=1e-5)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"matrices": zeros(2, 6, dtype=np.float64)}, "matrices must hold float32"),
        ({"sides": zeros(2, 1, 3, dtype=np.float16)}, "sides must hold float32"),
        ({"sides": zeros(2, 1, 3, dtype=">f4")}, "sides must hold float32"),
        ({"matrices": zeros(6, 2).T}, "matrices must be contiguous"),
        ({"sides": zeros(2, 1, 6)[..., ::2]}, "sides must be contiguous"),
        ({"sides": zeros(2, 1, 3)[..., ::-1]}, "sides must be contiguous"),
        ({"sides": zeros(25, dtype=np.uint8)[1:].view("f4").reshape(2, 1, 3)}, "aligned"),
        ({"matrices": read_only(zeros(2, 6))}, "matrices must be writable"),
        ({"sides": read_only(zeros(2, 1, 3))}, "sides must be writable"),
        ({"matrices": zeros(2, 5)}, "matrices must have the shape"),
        ({"matrices": zeros(3, 6)}, "matrices must have the shape"),
        ({"sides": zeros(2, 3)}, "sides must be 3-dimensional"),
        ({"sides": zeros(2, 0, 3)}, "sides must not be empty"),
        ({"matrices": zeros(2, 0), "sides": zeros(2, 1, 0)}, "sides must not be empty"),
        ({"sides": zeros(2, 2, 3), "moments": True}, "sides must have the shape"),
    ],
)
def test_solving_refuses_a_wrong_array(wrong, message):
    right = {"matrices": zeros(2, 6), "sides": zeros(2, 1, 3), "ridge": 1, "moments": False}
    with pytest.raises(ValueError, match=message):
        solve_packed(**(right | wrong))


def grouped_arguments():
    """Four points in three groups, of which the second is empty, and five functions."""
    rng = np.random.default_rng(0)
    return {
        "points": rng.normal(size=(4, 2)).astype(np.float32),
        "members": np.array([0, 2, 3, 1, 2]),
        "starts": np.array([0, 3, 3, 5]),
        "centres": rng.normal(size=(3, 2)).astype(np.float32),
        "coefficients": rng.normal(size=(5, 3, 3)).astype(np.float32),
        "chosen": np.array([4, 1]),
        "limit": 1.0,
    }


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
def test_grouped_products_equal_the_loop(layout):
    arguments = grouped_arguments()
    arguments["points"] = layout(arguments["points"])
    expected = []
    for member, group in zip(arguments["members"], [0, 0, 0, 2, 2], strict=True):
        augmented = np.append(arguments["points"][member] - arguments["centres"][group], 1)
        expected.append(arguments["coefficients"][arguments["chosen"], group] @ augmented)
    assert np.min(expected) < -1 and np.max(expected) > 1
    assert_allclose(grouped_products(**arguments), np.clip(expected, -1, 1), atol=1e-6)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"points": zeros(4, 3)}, "points must have the shape"),
        ({"centres": zeros(6)}, "centres must be 2-dimensional"),
        ({"coefficients": zeros(5, 2, 3)}, "coefficients must have the shape"),
        ({"coefficients": zeros(5, 3, 2)}, "coefficients must have the shape"),
        ({"starts": np.array([0, 3, 5])}, "starts must have the shape"),
        ({"chosen": np.array([1.0])}, "chosen must hold int64"),
        ({"chosen": np.array([[1]])}, "chosen must be 1-dimensional"),
        ({"chosen": np.array([5])}, "out of bounds"),
        ({"chosen": np.array([-1])}, "out of bounds"),
        ({"members": np.array([0, 2, 4, 1, 2])}, "out of bounds"),
        ({"members": np.array([0, 2, -1, 1, 2])}, "out of bounds"),
        ({"starts": np.array([-1, 3, 3, 5])}, "out of bounds"),
        ({"starts": np.array([0, 3, 3, 6])}, "out of bounds"),
        ({"starts": np.array([0, 3, 2, 5])}, "out of bounds"),
        ({"starts": np.array([0, 5, 5, 5])}, "out of bounds"),  # more members than points
    ],
)
def test_grouped_products_refuse_a_wrong_array(wrong, message):
    with pytest.raises(ValueError, match=message):
        grouped_products(**(grouped_arguments() | wrong))

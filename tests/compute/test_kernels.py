"""How kernels are compiled once, and then loaded by later processes."""

import json
import os
import sys

import pytest

from tests.support import CHECKOUT, process

# Tables of what numba can compile. Its own way of loading a cached function imports them all.
COMPILER_REGISTRIES = {"numba.np.arraymath", "numba.np.linalg", "numba.cpython.unicode"}

# Runs an ordinary kernel, and both of those that take BLAS and LAPACK routines.
SCRIPT = """
import json, logging, sys
import numpy as np
from svtool.compute.lapack import grouped_products, solve_packed
from svtool.models.powers import expand

logging.basicConfig(level=logging.INFO)
powers = expand(np.float32([[3]]), np.float32([1]))
solution = np.float32([[[8]]])
solve_packed(np.float32([[3]]), solution, ridge=1, moments=True)
products = grouped_products(
    points=np.float32([[3]]),
    members=np.array([0]),
    starts=np.array([0, 1]),
    centres=np.float32([[1]]),
    coefficients=np.float32([[[4, 5]]]),
    chosen=np.array([0]),
    limit=100,
)
results = [array.ravel().tolist() for array in (powers, solution, products)]
print(json.dumps({"results": results, "modules": list(sys.modules)}))
"""


def run_kernels(cache):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
    done = process(sys.executable, "-c", SCRIPT, cwd=CHECKOUT, env=environment)
    return {**json.loads(done.stdout), "log": done.stderr}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two processes in turn, of which the first finds an empty cache."""
    cache = tmp_path_factory.mktemp("numba")
    return run_kernels(cache), run_kernels(cache)


def test_a_second_process_gives_the_same_results_without_compiling(runs):
    first, second = runs
    assert first["results"] == second["results"] == [[2, 4, 1], [2], [13]]
    assert first["log"].count("Compiling") == 1
    assert "Compiling" not in second["log"]


def test_a_cached_kernel_loads_without_the_registries_of_the_compiler(runs):
    """The shortcut in compute/kernels.py rests on numba's internals, and gives up in silence."""
    first, second = runs
    assert COMPILER_REGISTRIES.issubset(first["modules"])  # or numba has renamed them
    assert COMPILER_REGISTRIES.isdisjoint(second["modules"])

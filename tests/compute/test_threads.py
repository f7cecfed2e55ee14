"""Limits on the threads of BLAS."""

import json
import os
import sys

from svtool.compute.threads import available_cores
from tests.support import CHECKOUT, process, require

SCRIPT = """
import json, sys
import numpy
from threadpoolctl import threadpool_info
from svtool.compute.threads import using_threads

def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

assert "scipy.linalg" not in sys.modules
with using_threads(1):
    import scipy.linalg
    inside = blas_threads()
print(json.dumps({"inside": inside, "after": blas_threads()}))
"""


def test_one_thread_also_limits_a_blas_that_scipy_loads_inside_the_block():
    require(available_cores() > 1, "two cores")
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "2", "MKL_NUM_THREADS": "2"}
    done = process(sys.executable, "-c", SCRIPT, cwd=CHECKOUT, env=environment)
    threads = json.loads(done.stdout)
    assert set(threads["inside"]) == {1}
    assert set(threads["after"]) == {2}

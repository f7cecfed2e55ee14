"""The powers [x, x², 1] of frames, in which a diagonal Gaussian's log is linear."""

import numpy as np

from svtool.arrays import Floats
from svtool.compute.devices import is_on_gpu
from svtool.compute.kernels import kernel


@kernel
def _expand(frames: Floats, centre: Floats, powers: Floats) -> None:
    dimension = len(centre)
    for t in range(len(frames)):
        linear = powers[t, :dimension]
        quadratic = powers[t, dimension:]
        for d in range(dimension):
            linear[d] = frames[t, d] - centre[d]
        for d in range(dimension):
            quadratic[d] = linear[d] * linear[d]
        quadratic[dimension] = 1


def expand(frames: Floats, centre: Floats) -> Floats:
    """The powers of each frame. x is the frame less `centre`, so that float32 suffices.

    Returns:
        (frames, 2 × dimension + 1).
    """
    if is_on_gpu(frames):
        linear = frames - centre
        return np.hstack([linear, linear * linear, np.ones_like(linear[:, :1])])
    powers = np.empty((len(frames), 2 * len(centre) + 1), np.float32)
    _expand(frames, centre, powers)
    return powers

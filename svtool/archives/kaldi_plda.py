"""Kaldi's PLDA back end as one of ours, with the steps that its recipes put in front of it."""

from pathlib import Path

import numpy as np

from svtool.archives import kaldi
from svtool.backend.plda import Plda
from svtool.backend.transforms import Centre, LengthNorm, Project, Transform
from svtool.errors import SvtoolError
from svtool.paths import PathLike


def _front_transforms(
    mean_file: PathLike | None, transform_file: PathLike | None, plda_dimension: int
) -> tuple[list[Transform], int]:
    """`ivector-subtract-global-mean` and `transform-vec`, and the dimension that they take."""
    transforms: list[Transform] = []
    dimension = None
    if mean_file:
        (mean,) = kaldi.read_objects(mean_file, axes=[1])
        transforms.append(Centre(mean))
        dimension = len(mean)
    if not transform_file:
        if dimension not in (None, plda_dimension):
            raise SvtoolError(
                f"{mean_file} has {dimension} dimensions and the PLDA {plda_dimension}. "
                "Name its transform.mat with --transform."
            )
        return transforms, plda_dimension

    (matrix,) = kaldi.read_objects(transform_file, axes=[2])
    if dimension is None:
        raise SvtoolError(f"{transform_file} needs its mean.vec. Name it with --mean.")
    if matrix.shape not in ((plda_dimension, dimension), (plda_dimension, dimension + 1)):
        raise SvtoolError(f"{transform_file} does not lead from {mean_file} to this PLDA.")
    transforms.append(Project(matrix[:, :dimension].T))
    if matrix.shape[1] > dimension:  # its last column is an offset
        transforms.append(Centre(-matrix[:, -1]))
    return transforms, dimension


def read_plda(
    path: Path, mean_file: PathLike | None, transform_file: PathLike | None
) -> tuple[Plda, int]:
    """A back end that scores as Kaldi's speaker recipes do, and the dimension of its vectors.

    They subtract the mean, transform and normalise the length. `ivector-plda-scoring` then scales
    each vector again, to the length that the model expects of it (ivector/plda.cc).
    """
    mean, whitening, speaker_variances = kaldi.read_objects(path, axes=[1, 2, 1], token=b"<Plda>")
    size = len(mean)
    if whitening.shape != (size, size) or len(speaker_variances) != size:
        raise SvtoolError(f"{path} is damaged: its parts differ in size.")
    front, dimension = _front_transforms(mean_file, transform_file, size)
    deviations = np.sqrt(1 + speaker_variances.clip(0))
    rescaling = (Centre(mean), Project(whitening.T / deviations), LengthNorm())
    chain = (*front, LengthNorm(), *rescaling)
    return Plda(chain, np.zeros(size), np.diag(deviations), speaker_variances.clip(0)), dimension

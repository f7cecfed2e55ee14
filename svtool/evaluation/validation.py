"""What a system keeps of the trials that validated it."""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Flags, Floats

QUANTILES = np.linspace(0, 1, 1001)


@dataclass(frozen=True)
class Validation:
    """The ratios that some labelled trials got, from models that had not heard their speakers.

    Attributes:
        target_llrs: The `QUANTILES` of the same-speaker trials' natural-log ratios.
        nontarget_llrs: Those of the different-speaker trials.
        misleading_targets: The share of same-speaker trials whose ratio is under 1.
        misleading_nontargets: The share of different-speaker trials whose ratio is over 1.
        cllr_interval: At 95 %, resampling the speakers, if that was done: (2,).
    """

    target_llrs: Floats
    nontarget_llrs: Floats
    speakers: int
    targets: int
    nontargets: int
    misleading_targets: float
    misleading_nontargets: float
    cllr: float
    min_cllr: float
    cllr_interval: Floats | None = None

    @classmethod
    def of(cls, llrs: Floats, targets: Flags, speakers: int) -> "Validation":
        """From each trial's ratio, and whether it is of one speaker."""
        from svtool.evaluation.detection import Roc  # loading a system need not load its solver

        roc = Roc.of(llrs, targets)
        return cls(
            target_llrs=np.quantile(llrs[targets], QUANTILES),
            nontarget_llrs=np.quantile(llrs[~targets], QUANTILES),
            speakers=speakers,
            targets=int(targets.sum()),
            nontargets=int((~targets).sum()),
            misleading_targets=float(np.mean(llrs[targets] < 0)),
            misleading_nontargets=float(np.mean(llrs[~targets] > 0)),
            cllr=roc.cllr,
            min_cllr=roc.min_cllr,
        )

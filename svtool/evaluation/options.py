"""Options of evaluation: costs, and resampling."""

import math
from dataclasses import dataclass
from typing import Any

from svtool.options import Options, Seeded, option

# (P_target, C_miss, C_fa)
NAMED_COSTS = {
    "equal": (0.5, 1.0, 1.0),
    "voxceleb": (0.01, 1.0, 1.0),
    "sre08": (0.01, 10.0, 1.0),
    "sre10": (0.001, 1.0, 1.0),
}


@dataclass(frozen=True, kw_only=True)
class OperatingPoint(Options):
    costs: str = option(
        "voxceleb",
        "(P_target, C_miss, C_fa) by name: (0.5, 1, 1), (0.01, 1, 1), (0.01, 10, 1) or (0.001, 1, 1).",
        choices=tuple(NAMED_COSTS),
    )
    p_target: float | None = option(
        None, "Prior of a target, in place of the named one.", low=1e-12, high=1 - 1e-12
    )
    c_miss: float | None = option(None, "Cost of a miss, in place of the named one.", low=1e-12)
    c_fa: float | None = option(
        None, "Cost of a false alarm, in place of the named one.", low=1e-12
    )

    @property
    def operating_point(self) -> dict[str, float]:
        prior, miss, alarm = NAMED_COSTS[self.costs]
        return {
            "p_target": self.p_target or prior,
            "c_miss": self.c_miss or miss,
            "c_fa": self.c_fa or alarm,
        }

    @property
    def _weights(self) -> tuple[float, float]:
        prior, miss, alarm = self.operating_point.values()
        return prior * miss, (1 - prior) * alarm

    @property
    def bayes_threshold(self) -> float:
        """The natural-log likelihood ratio above which accepting costs less."""
        return math.log(self._weights[1] / self._weights[0])


@dataclass(frozen=True, kw_only=True)
class Costs(OperatingPoint):
    normalise: bool = option(True, "Divide a DCF by that of the best decision without a system.")

    def of(self, misses: Any, false_alarms: Any) -> Any:
        """The detection cost at these rates."""
        cost = self._weights[0] * misses + self._weights[1] * false_alarms
        return cost / min(self._weights) if self.normalise else cost


@dataclass(frozen=True, kw_only=True)
class Bootstrap(Seeded):
    bootstrap: int = option(
        1000, "Resamplings of the speakers, for 95 % intervals.", low=0, high=10**6, metavar="N"
    )


@dataclass(frozen=True, kw_only=True)
class DetectionOptions(Costs, Bootstrap):
    pass

"""Options of evaluation: costs, and resampling."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from svtool.options import Options, Seeded, option

if TYPE_CHECKING:
    from svtool.arrays import Floats

Rate = TypeVar("Rate", float, "Floats")


class CostParameters(NamedTuple):
    """The prior of a target, the cost of a miss and the cost of a false alarm."""

    p_target: float
    c_miss: float
    c_fa: float


NAMED_COSTS = {
    "equal": CostParameters(p_target=0.5, c_miss=1.0, c_fa=1.0),
    "voxceleb": CostParameters(p_target=0.01, c_miss=1.0, c_fa=1.0),
    "sre08": CostParameters(p_target=0.01, c_miss=10.0, c_fa=1.0),
    "sre10": CostParameters(p_target=0.001, c_miss=1.0, c_fa=1.0),
}


@dataclass(frozen=True, kw_only=True)
class OperatingPoint(Options):
    """The prior of a target and the costs of the two errors, by name or one by one."""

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
        """`p_target`, `c_miss` and `c_fa`, each from its own option or else from `costs`."""
        named = NAMED_COSTS[self.costs]
        return {
            "p_target": self.p_target or named.p_target,
            "c_miss": self.c_miss or named.c_miss,
            "c_fa": self.c_fa or named.c_fa,
        }

    @property
    def miss_weight(self) -> float:
        """C_miss P_target: the cost of rejecting every trial."""
        point = self.operating_point
        return point["p_target"] * point["c_miss"]

    @property
    def false_alarm_weight(self) -> float:
        """C_fa (1 − P_target): the cost of accepting every trial."""
        point = self.operating_point
        return (1 - point["p_target"]) * point["c_fa"]

    @property
    def bayes_threshold(self) -> float:
        """The natural-log likelihood ratio above which accepting costs less."""
        return math.log(self.false_alarm_weight / self.miss_weight)


@dataclass(frozen=True, kw_only=True)
class Costs(OperatingPoint):
    """The detection cost function (DCF) at an operating point."""

    normalise: bool = option(True, "Divide a DCF by that of the best decision without a system.")

    def of(self, misses: Rate, false_alarms: Rate) -> Rate:
        """The detection cost at these miss and false-alarm rates: two numbers, or two arrays."""
        cost = self.miss_weight * misses + self.false_alarm_weight * false_alarms
        if self.normalise:
            return cost / min(self.miss_weight, self.false_alarm_weight)
        return cost


def bootstrap_option(default: int) -> int:
    """The `--bootstrap` option. Commands differ in its default."""
    return option(
        default, "Resamplings of the speakers, for 95 % intervals.", low=0, high=10**6, metavar="N"
    )


@dataclass(frozen=True, kw_only=True)
class Bootstrap(Seeded):
    """How often to resample the speakers, and from which seed."""

    bootstrap: int = bootstrap_option(1000)

    def check_effects(self) -> None:
        if not self.bootstrap:
            self.refuse(["seed"], "there is no --bootstrap")


@dataclass(frozen=True, kw_only=True)
class DetectionOptions(Costs, Bootstrap):
    """Options of the commands that give verification metrics with confidence intervals."""

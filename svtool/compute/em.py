"""The EM loop of every model that is trained on blocks of data."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, TypeVar, cast

from svtool.compute.devices import to_device, to_host
from svtool.compute.options import CPU
from svtool.compute.runner import Block, Runner
from svtool.compute.sums import Accumulator, Sums

log = logging.getLogger(__name__)


# Any, because the bound of `Model` cannot depend on a second type variable for its blocks.
class Trainable(Accumulator[Any], Protocol):
    """A model that EM can train: `accumulate` is its E-step, and `update` its M-step."""

    def objective(self, sums: Sums) -> float:
        """What EM raises, per frame, for the model that gave `sums`."""

    @property
    def update(self) -> Callable[..., Self]:
        """`update(sums, **settings)` returns the next model. Each class has its own settings."""


Model = TypeVar("Model", bound=Trainable)


@dataclass(frozen=True)
class Iteration:
    """One planned iteration of EM.

    Attributes:
        blocks: The data of the E-step.
        settings: Keyword arguments of the model's `update`.
        note: Text that follows the iteration's number in the log.
    """

    blocks: Sequence[Block[object]]
    settings: Mapping[str, float | bool] = field(default_factory=dict)
    note: str = ""


class Checkpoints(Protocol):
    """A store of each training's latest model, from which an interrupted run resumes."""

    def restore(self, name: str) -> tuple[int, object] | None:
        """The number of iterations done and the model that they gave, if any were."""

    def keep(self, name: str, done: int, model: object) -> None:
        """Stores the model that `done` iterations gave."""


def run_em(
    name: str,
    start: Callable[[], Model],
    iterations: Sequence[Iteration],
    runner: Runner,
    checkpoints: Checkpoints,
    constants: Sums | None = None,
    device: str = CPU,
) -> Model:
    """Trains a model by EM, from its checkpoint if it has one.

    Args:
        name: Names the training in the log and among the checkpoints.
        start: Makes the first model. It is not called when there is a checkpoint.
        iterations: The whole plan, with any iterations that are already done.
        runner: Runs each E-step over its blocks.
        checkpoints: Is given the model after each iteration.
        constants: Sums that do not depend on the model, which are added to those of each E-step.
        device: Where the model is trained. Its checkpoints and the result are on the host.
    """
    done, model = cast("tuple[int, Model]", checkpoints.restore(name) or (0, start()))
    model = to_device(model, device)
    constants = to_device(constants, device)
    if done:
        log.info("%s: resuming after iteration %d", name, done)
    for number, iteration in enumerate(iterations[done:], done + 1):
        label = f"{name} iteration {number}/{len(iterations)}{iteration.note}"
        sums = runner.reduce(model, iteration.blocks, label)
        if constants:
            sums += constants
        objective = model.objective(sums)
        model = model.update(sums, **iteration.settings)
        del sums  # gigabytes for a TVM: gone before the next iteration makes its own
        checkpoints.keep(name, number, to_host(model))
        log.info("%s: objective %.6f per frame", label, objective)
    return to_host(model)

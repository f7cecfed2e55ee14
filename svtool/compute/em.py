"""The EM loop of every model that is trained on blocks of data."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from svtool.compute.runner import Block, Runner
from svtool.compute.sums import Accumulator, Sums

log = logging.getLogger(__name__)


class Trainable(Accumulator, Protocol):
    def objective(self, sums: Sums) -> float:
        """What EM raises, per frame, for the model that gave `sums`."""

    @property
    def update(self) -> Callable[..., Any]:
        """`update(sums, **settings)`: the M-step, which returns a new model."""


Model = TypeVar("Model", bound=Trainable)


@dataclass(frozen=True)
class Iteration:
    blocks: Sequence[Block]
    settings: dict[str, Any] = field(default_factory=dict)  # keywords of the model's `update`
    note: str = ""


class Checkpoints(Protocol):
    def restore(self, name: str) -> tuple[int, Any] | None:
        """The number of iterations done and the model that they gave, if any were."""

    def keep(self, name: str, done: int, model: Any) -> None: ...


def run_em(
    name: str,
    start: Callable[[], Model],
    iterations: Sequence[Iteration],
    runner: Runner,
    checkpoints: Checkpoints,
    constants: Sums | None = None,
) -> Model:
    """Trains a model. `constants` are sums that no iteration changes, taken once by the caller."""
    done, model = checkpoints.restore(name) or (0, start())
    if done:
        log.info("%s: resuming after iteration %d", name, done)
    for number, iteration in enumerate(iterations[done:], done + 1):
        label = f"{name} iteration {number}/{len(iterations)}{iteration.note}"
        sums = runner.reduce(model, iteration.blocks, label)
        sums += constants or Sums()
        objective = model.objective(sums)
        model = model.update(sums, **iteration.settings)
        del sums  # gigabytes for a TVM: gone before the next iteration makes its own
        checkpoints.keep(name, number, model)
        log.info("%s: objective %.6f per frame", label, objective)
    return model

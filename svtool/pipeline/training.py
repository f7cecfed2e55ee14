"""train: every training stage, into one file."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from svtool.corpus.data import Utterance
from svtool.corpus.sessions import repeated_speakers
from svtool.errors import SvtoolError
from svtool.evaluation.detection import Roc
from svtool.paths import PathLike
from svtool.system import fitting
from svtool.system.fusion import System

log = logging.getLogger(__name__)

LEAST_SPEAKERS = 12
LEAST_MINUTES = 5


def _require_enough(utterances: Sequence[Utterance], minutes: float, data: PathLike) -> None:
    if (speakers := len(repeated_speakers(utterances))) < LEAST_SPEAKERS or minutes < LEAST_MINUTES:
        raise SvtoolError(
            f"Training needs at least {LEAST_SPEAKERS} speakers with two or more recordings, and "
            f"{LEAST_MINUTES} minutes in all; {data} has {speakers} and {minutes:.1f}.\n"
            "With less, train on LibriSpeech and fit that system to your data with `svtool adapt`."
        )


@contextmanager
def _without_iterations() -> Iterator[None]:
    """Dozens of models are trained, and their iterations would bury the few lines that matter."""
    loggers = [
        logging.getLogger(f"svtool.{name}") for name in ("compute.em", "backend.plda_training")
    ]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        for logger in loggers:
            logger.setLevel(logging.NOTSET)


def _expectation(system: System, evidence: fitting.Evidence) -> dict[str, float]:
    llrs = system.fuse(evidence.scores, evidence.side)
    found: dict[str, float] = {}
    for suffix, sides in (("", 0), ("_if_degraded", 2)):
        roc = Roc.of(
            llrs[evidence.perturbed_sides == sides],
            evidence.targets[evidence.perturbed_sides == sides],
        )
        found |= {f"expected_eer{suffix}": roc.eer, f"expected_cllr{suffix}": roc.cllr}
    return found

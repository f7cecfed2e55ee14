"""Running a plan: from labelled recordings to a calibrated system with a branch for each band."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from svtool.archives.models import ModelFile
from svtool.corpus.sessions import are_single_sessions
from svtool.embedders.embedder import Embedder
from svtool.errors import SvtoolError
from svtool.frontend.features import Frontend
from svtool.models.options import TvmSettings
from svtool.pipeline.branch_training import BranchTrainer, TrainedBranch
from svtool.pipeline.options import SystemTraining
from svtool.pipeline.subspaces import require_feasible
from svtool.pipeline.training_data import TrainingData
from svtool.pipeline.workspace import Workspace
from svtool.system.calibrating import held_out_roc
from svtool.system.caveats import SINGLE_SESSIONS
from svtool.system.copies import Role
from svtool.system.familiar import Familiar
from svtool.system.held_out_trials import AS_RECORDED, BOTH_CALLS, BOTH_PERTURBED
from svtool.system.model import System
from svtool.system.options import TELEPHONE, TELEPHONE_RATE, WIDE
from svtool.system.plan import WIDE_BAND_RATE, Plan

log = logging.getLogger(__name__)


@contextmanager
def _without_iterations() -> Iterator[None]:
    """Dozens of models are trained, and their iterations would bury the few lines that matter."""
    modules = ("compute.em", "pipeline.tvm_training", "backend.plda_training")
    loggers = [logging.getLogger(f"svtool.{name}") for name in modules]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        for logger in loggers:
            logger.setLevel(logging.NOTSET)


def _wide_band_rate(
    plan: Plan, extractors: Sequence[ModelFile[Embedder]], with_planned: bool
) -> int | None:
    """The wide-band branch's sample rate, or None if there are no members for it."""
    frontends = [file.model.frontend for file in extractors]
    if with_planned and plan.sizes.sample_rate >= WIDE_BAND_RATE:
        frontends += [member.frontend for member in plan.wide.members]
    if all(each.top_frequency < plan.listening.least_wide_band for each in frontends):
        return None
    return max(frontend.sample_frequency for frontend in frontends)


def require_feasible_plan(plan: Plan) -> None:
    """Refuses a plan with a TVM that could not be trained, before any audio is aligned."""
    wide = plan.wide.members if plan.sizes.sample_rate >= WIDE_BAND_RATE else ()
    for member in (*wide, *plan.telephone.members):
        if isinstance(member.model, TvmSettings):
            shape = member.ubm.components, Frontend(member.frontend).dimension
            require_feasible(shape, member.model.rank, "--rank")


def train_system(
    data: TrainingData,
    plan: Plan,
    extractors: Sequence[ModelFile[Embedder]],
    with_planned: bool,
    options: SystemTraining,
    workspace: Workspace,
) -> tuple[System, dict[str, Any]]:
    """Trains the wide-band branch if there is enough wide-band audio, and the telephone branch.

    Args:
        extractors: The user's own, which serve both branches.
        with_planned: Whether to train the plan's members too.

    Returns:
        The system, and the errors to expect of it with the sizes of its data.
    """
    trainers = {}
    wide_data, wide_rate = data.wide_band(), _wide_band_rate(plan, extractors, with_planned)
    if wide_data and wide_rate:
        trainers[WIDE] = BranchTrainer(
            wide_data, plan, plan.wide, wide_rate, options, workspace.part(WIDE)
        )
    elif wide_rate:
        log.info("Too little of the audio is wide-band for a branch of its own.")
    if extractors or plan.telephone.members:
        trainers[TELEPHONE] = BranchTrainer(
            data, plan, plan.telephone, TELEPHONE_RATE, options, workspace.part(TELEPHONE)
        )
    if not trainers:
        raise SvtoolError(
            f"The plan has no member for the audio of {data.path}. Add [[telephone.member]]."
        )

    trained = {}
    with _without_iterations():
        for band, trainer in trainers.items():
            log.info("The %s branch:", band)
            trained[band] = trainer.train(extractors, with_planned)
            trainer.workspace.clear_scratch()
    recordings = (survey.recording for survey in data.surveys.values())
    familiar = Familiar.of(recordings, (utterance.speaker for utterance in data.utterances))
    system = System(plan.listening, plan=plan.text, familiar=familiar)
    return system.with_branches({band: each.branch for band, each in trained.items()}), _summary(
        data, trained
    )


def _summary(data: TrainingData, trained: dict[str, TrainedBranch]) -> dict[str, Any]:
    first = next(iter(trained.values()))
    cases = [("", first, AS_RECORDED), ("_if_degraded", first, BOTH_PERTURBED)]
    if TELEPHONE in trained:
        cases.append(("_by_telephone", trained[TELEPHONE], BOTH_CALLS))
    summary: dict[str, Any] = {}
    for suffix, each, kind in cases:
        roc = held_out_roc(each.branch, each.held_out, kind)
        summary |= {f"expected_eer{suffix}": roc.eer, f"expected_cllr{suffix}": roc.cllr}
    everything = trained.get(TELEPHONE, first).examples
    return summary | {
        "branches": list(trained),
        "held_out_speakers": first.held_out_speakers,
        "held_out_targets": sum(
            int(part.targets.sum()) for part in first.held_out if part.kind == AS_RECORDED
        ),
        SINGLE_SESSIONS: are_single_sessions(data.utterances),
        "speakers": len({utterance.speaker for utterance in data.utterances}),
        "speech_hours": float(
            everything.table.durations[everything.roles == Role.RECORDED].sum() / 3600
        ),
        "skipped": len(data.reader.skipped),
    }

"""Train a calibrated system on your recordings."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from svtool import limits
from svtool.commands.declaration import command
from svtool.embedders.options import NetworkSettings
from svtool.errors import SvtoolError
from svtool.options import flag_name, input_file, option
from svtool.paths import PathLike
from svtool.pipeline.options import SystemTraining

if TYPE_CHECKING:
    from svtool.system.plan import Plan


@dataclass(frozen=True, kw_only=True)
class TrainOptions(NetworkSettings, SystemTraining):
    """Options of `train`."""

    plan: PathLike | None = input_file(
        "What to build. `copy-plan` writes the default.", "PLAN.toml"
    )
    extractor: tuple[PathLike, ...] = input_file(
        "A trained UBM, TVM or MFA, or NETWORK.onnx, in place of the plan's members; may be repeated.",
        default=(),
    )
    fuse: bool = option(False, "Train the plan's members too, and fuse them with --extractor.")
    augment: int | None = option(
        None,
        "Perturbed copies of an utterance. Default: more for less data.",
        low=1,
        high=99,
        metavar="N",
    )
    components: int | None = option(
        None,
        "Of a UBM, before each member's factor in the plan. Default: by the data.",
        low=1,
        high=limits.COMPONENTS,
    )
    rank: int | None = option(
        None,
        "Of an i-vector, before each member's factor. Default: by the data.",
        low=2,
        high=limits.RANK,
    )
    sample_frequency: int | None = option(
        None,
        "Of the wide-band branch; below 16000, only the telephone branch is trained. Default: 16000.",
        low=8000,
        high=48000,
    )

    @property
    def trains_members(self) -> bool:
        return self.fuse or not self.extractor

    def check_effects(self) -> None:
        self.require_network(*self.extractor)
        if not self.extractor:
            self.refuse(["fuse"], "there is no --extractor")

    def check(self) -> None:
        for name in ("components", "rank", "sample_frequency"):
            if not self.trains_members and getattr(self, name):
                raise SvtoolError(
                    f"{flag_name(name)} has no meaning with --extractor, which is trained already."
                )


@command(usage="DATA SYSTEM.h5", writes="system", makes="system", example="my-voices system.h5")
def train(
    data: PathLike, system: PathLike, options: TrainOptions = TrainOptions()
) -> dict[str, Any]:
    """Trains and calibrates a system.

    Args:
        data: A Kaldi data directory, or a folder with one sub-folder of recordings per speaker.
        system: The file to write.

    Returns:
        The error rates to expect on new speakers, and the sizes of the data and of the models.
    """
    from svtool.archives.header import Header
    from svtool.archives.models import save_model
    from svtool.corpus.audio import duration
    from svtool.embedders.files import open_embedder
    from svtool.pipeline.system_training import require_feasible_plan, train_system
    from svtool.pipeline.training_data import TrainingData, fingerprint_of, labelled_utterances
    from svtool.pipeline.workspace import workspace
    from svtool.system.plan import Sizes, read_plan
    from svtool.system.stored_embeddings import embedding_fingerprint

    def plan_for(hours: float, recordings: int, has_network: bool = False) -> "Plan":
        chosen = {
            "components": options.components,
            "rank": options.rank,
            "copies": options.augment,
            "sample_rate": options.sample_frequency,
        }
        sizes = Sizes.for_data(hours, recordings)
        sizes = replace(sizes, **{name: size for name, size in chosen.items() if size})
        return read_plan(options.plan, sizes, has_network)

    # The plan and the extractors are checked before the audio is read, which tells the sizes.
    listed = labelled_utterances(data, options, system)
    plan = plan_for(1, len(listed))
    network = options.part(NetworkSettings)
    extractors = [
        open_embedder(path, plan.extractor_vectors, network) for path in options.extractor
    ]
    has_network = any(file.header.kind == "network" for file in extractors)
    sets_sizes = options.rank or options.components or options.plan
    if sets_sizes and options.trains_members and not any(each.audio.command for each in listed):
        stated_hours = sum(duration(each.audio) for each in listed) / 3600
        require_feasible_plan(plan_for(stated_hours, len(listed)))
    rates = [member.frontend.sample_frequency for member in plan.wide.members]
    rates += [file.model.frontend.sample_frequency for file in extractors]

    inputs = [fingerprint_of(listed), plan.text, *(file.header.fingerprint for file in extractors)]
    with workspace(system, options, [], *inputs) as work:
        store = work.scratch("speech", 0).with_suffix(".pcm")
        recordings = TrainingData.survey(
            data, listed, options, plan.listening, max(rates, default=0), store
        )
        plan = plan_for(recordings.hours, len(recordings.utterances), has_network)
        if options.trains_members:
            require_feasible_plan(plan)
        model, result = train_system(
            recordings, plan, extractors, options.trains_members, options, work
        )
        if options.trains_members:
            result |= {"components": plan.sizes.components, "rank": plan.sizes.rank}
        if options.trains_members or not has_network:
            result["copies"] = plan.sizes.copies
        lineage = {"extractor": embedding_fingerprint(model)}
        details = result | {"dimension": model.dimension}
        save_model(system, model, Header("system", options.record(), {}, lineage, details))
    return result

"""Train a calibrated system on your recordings."""

from dataclasses import dataclass, replace
from typing import Any

from svtool import limits
from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.options import flag_name, input_file, option
from svtool.paths import PathLike
from svtool.pipeline.options import SystemTraining


@dataclass(frozen=True, kw_only=True)
class TrainOptions(SystemTraining):
    """Options of `train`."""

    plan: PathLike | None = input_file(
        "What to build. `copy-plan` writes the default.", "PLAN.toml"
    )
    extractor: tuple[PathLike, ...] = input_file(
        "A trained UBM, TVM or MFA, in place of the plan's members; may be repeated.",
        default=(),
    )
    augment: int | None = option(
        None,
        "Perturbed copies of an utterance. Default: more for less data.",
        low=1,
        high=99,
        metavar="N",
    )
    components: int | None = option(
        None,
        "Of a UBM; two of the four have twice as many. Default: by the data.",
        low=1,
        high=limits.COMPONENTS,
    )
    rank: int | None = option(
        None,
        "Of an i-vector; two have twice, and one half, as many. Default: by the data.",
        low=2,
        high=limits.RANK,
    )
    sample_frequency: int | None = option(
        None, "Default: 16000, or 8000 if most of the audio is narrow-band.", low=8000, high=48000
    )

    def check(self) -> None:
        for name in ("components", "rank", "sample_frequency"):
            if self.extractor and getattr(self, name):
                raise SvtoolError(
                    f"{flag_name(name)} has no meaning with --extractor, which is trained already."
                )


@command(usage="DATA SYSTEM.h5", writes="system", example="my-voices system.h5")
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
    from svtool.archives.hdf5 import Header
    from svtool.archives.models import model_fingerprint, save_model
    from svtool.embedders.files import open_embedder
    from svtool.pipeline.system_training import SystemTrainer
    from svtool.pipeline.training_data import TrainingData
    from svtool.pipeline.workspace import workspace
    from svtool.system.plan import Sizes, read_plan

    recordings = TrainingData.open(data, options, system)
    sizes = Sizes.for_data(
        recordings.seconds.sum() / 3600,
        len(recordings.utterances),
        options.sample_frequency or recordings.usual_rate,
    )
    sizes = replace(
        sizes,
        components=options.components or sizes.components,
        rank=options.rank or sizes.rank,
        copies=options.augment or sizes.copies,
    )
    plan = read_plan(options.plan, sizes)
    extractors = [open_embedder(path, plan.extractor_vectors) for path in options.extractor]
    if not extractors and not plan.members:
        raise SvtoolError(f"{options.plan} has no member for audio at {sizes.sample_rate} Hz.")

    inputs = [recordings.fingerprint, plan.text, *(file.header.fingerprint for file in extractors)]
    with workspace(system, options, [], *inputs) as work:
        trainer = SystemTrainer(recordings, plan, options, work)
        model, result = trainer.train(options.extractor)
        if not extractors:
            result |= {"components": sizes.components, "rank": sizes.rank}
        result["copies"] = sizes.copies
        embedders = tuple((member.embedder, member.transforms) for member in model.members)
        header = Header(
            "system",
            options.record(),
            lineage={"extractor": model_fingerprint(embedders)},
            details=result | {"dimension": model.dimension},
        )
        save_model(system, model, header)
    return result

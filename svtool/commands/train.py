"""Train a calibrated system on your recordings."""

import logging
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from svtool import limits
from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import AudioReading, Augmenting, Training

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TrainOptions(Augmenting, AudioReading, Training):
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


@command(
    usage="DATA SYSTEM.h5",
    writes="system",
    example="my-voices system.h5",
)
def train(
    data: PathLike, system: PathLike, options: TrainOptions = TrainOptions()
) -> dict[str, Any]:
    """Trains and calibrates a system, and returns the error rate to expect on new speakers."""
    import numpy as np

    from svtool.archives import hdf5
    from svtool.archives.hdf5 import Header
    from svtool.archives.models import model_fingerprint, save_model
    from svtool.arrays import Floats
    from svtool.compute.threads import thread_map
    from svtool.corpus import audio
    from svtool.corpus.data import Utterance
    from svtool.corpus.sessions import with_sessions
    from svtool.frontend.features import Frontend
    from svtool.pipeline.extraction import Extractor, augmenter_of, chosen_utterances
    from svtool.pipeline.members import MemberTrainer
    from svtool.pipeline.stamps import file_version
    from svtool.pipeline.training import (
        LEAST_SPEAKERS,
        _expectation,
        _require_enough,
        _without_iterations,
    )
    from svtool.pipeline.workspace import workspace
    from svtool.system import design, fitting, holdout

    utterances = chosen_utterances(data, options, system)
    if unlabelled := [u.id for u in utterances if not u.speaker]:
        raise SvtoolError(
            f"{unlabelled[0]} has no speaker. Give {data} one sub-folder per speaker, or utt2spk."
        )
    measured = np.array(list(thread_map(audio.measure, (u.audio for u in utterances))))
    rates: Floats = measured[:, 1]
    durations: Floats = np.maximum(
        measured[:, 0], 10 * (rates == 0)
    )  # a guess, for a command's audio
    _require_enough([replace(u, session="") for u in utterances], durations.sum() / 60, data)
    utterances = with_sessions(utterances, LEAST_SPEAKERS)

    auto = design.Sizes.for_data(durations.sum() / 3600, len(utterances))
    sizes = design.Sizes(
        options.components or auto.components,
        options.rank or auto.rank,
        options.augment or auto.copies,
    )
    rate = options.sample_frequency or (
        8000 if np.mean((rates > 0) & (rates < 16000)) > 0.5 else 16000
    )
    augmented = {
        u.audio for u in holdout.spread_over_sessions(utterances, design.AUGMENTED_PER_SPEAKER)
    }

    def copies(u: Utterance) -> range:
        return range(
            1,
            1
            + sizes.copies * (u.audio in augmented or replace(u.audio, channel=None) in augmented),
        )

    frontends = [Frontend(plan.frontend(rate)) for plan in design.MEMBERS]
    extractor = Extractor(
        frontends, options, data, len(utterances), augmenter_of(options, rate), copies
    )
    inputs = hdf5.fingerprint([(repr(u), file_version(Path(u.audio.location))) for u in utterances])
    with workspace(system, options, [], inputs) as space, _without_iterations():
        trainer = MemberTrainer(utterances, extractor, sizes, options, space)
        trainer.train_ubms(durations)
        table = trainer.collect_statistics()
        extractor.report_rates()
        perturbed = np.array(
            [
                name[len(source) :].startswith("#")
                for name, source in zip(table.ids, table.sources, strict=True)
            ]
        )
        examples = fitting.Examples(table, perturbed, {u.id: u for u in utterances})
        _require_enough(originals := examples.originals(), durations.sum() / 60, data)

        folds, parts = holdout.held_out_folds(originals, options.seed), []
        for number, held_out in enumerate(folds, 1):
            log.info(
                "Training without %d speakers, to calibrate on them (%d of %d)",
                len(held_out),
                number,
                len(folds),
            )
            parts.append(
                fitting.held_out_evidence(
                    *trainer.fit(f"fold{number}", examples, held_out),
                    examples,
                    held_out,
                    options.seed,
                )
            )
        evidence = fitting.Evidence.join(parts)
        log.info("Training on all speakers")
        model = fitting.calibrated(trainer.fit("final", examples, set())[0], evidence)

        result = _expectation(model, evidence) | {
            "held_out_speakers": sum(map(len, folds)),
            "held_out_targets": int(evidence.targets[evidence.perturbed_sides == 0].sum()),
            "speakers": len({u.speaker for u in originals}),
            "speech_hours": float(table.durations[~perturbed].sum() / 3600),
            "skipped": len(extractor.skipped),
            **asdict(sizes),
        }
        extractors = model_fingerprint(
            tuple((member.frontend, member.extractor) for member in model.members)
        )
        details = {**result, "dimension": len(model.degradation)}
        save_model(
            system,
            model,
            Header("system", options.record(), {}, {"extractor": extractors}, details),
        )
    return result

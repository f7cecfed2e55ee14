"""Write one HTML page of metrics, plots and provenance."""

from dataclasses import dataclass
from pathlib import Path

from svtool.commands.declaration import command
from svtool.evaluation.options import DetectionOptions
from svtool.options import Replacing, input_file, option
from svtool.paths import PathLike
from svtool.version import __version__


@dataclass(frozen=True, kw_only=True)
class ReportOptions(DetectionOptions, Replacing):
    """Options of `report`."""

    model: tuple[PathLike, ...] = input_file(
        "A model to describe; may be repeated.", "MODEL.h5", default=()
    )
    title: str | None = option(None, "Of the page.")
    worst: int = option(10, "Trials of each class to list.", low=0, high=10_000)


@command(
    usage="SCORES TRIALS REPORT.html",
    writes="html",
    makes="report",
    example="exp/scores data/eval/trials report.html --model system.h5",
)
def report(
    scores: PathLike, trials: PathLike, html: PathLike, options: ReportOptions = ReportOptions()
) -> None:
    """Writes the metrics with their intervals, five plots, the worst trials and the provenance.

    Args:
        scores: The score file.
        trials: The labelled trial list.
        html: The page to write. It needs no other file.
        options: The costs, the bootstrap, the title, and the models to describe. A model is
            refused if the scores record that it had no part in them.
    """
    from svtool.archives import hdf5
    from svtool.evaluation.report import page
    from svtool.output import write_text
    from svtool.pipeline import flattery
    from svtool.pipeline.evaluation import Key
    from svtool.pipeline.outputs import REPORT
    from svtool.pipeline.provenance import file_facts, records_its_models, require_behind_scores
    from svtool.system.caveats import caveats_of

    key = Key.read(trials, scores)
    scores_header, trial_scores = key.header_and_scores(scores)

    provenance = {
        f"Scores: {Path(scores).name}": file_facts(scores, scores_header),
        f"Trials: {Path(trials).name}": file_facts(trials),
    }
    warnings = flattery.warnings_of(flattery.marks_in(scores_header))
    if options.model and not records_its_models(scores_header):
        warnings.append(
            "The score file does not record its models, so those below are unconfirmed."
        )
    for number, model in enumerate(options.model, 1):
        model_header = hdf5.read_header(model)
        require_behind_scores(model_header, model, scores_header, scores)
        provenance[f"Model {number}: {Path(model).name}"] = file_facts(model, model_header)
        warnings += caveats_of(model_header)
    provenance["This report"] = {
        "svtool": __version__,
        "resamplings": options.bootstrap,
        "seed": options.seed,
    }

    text = page(
        title=options.title or f"Report on {Path(scores).name}",
        scores=trial_scores,
        targets=key.targets,
        trial_name=key.trials.name,
        metrics=key.metrics(trial_scores, options),
        provenance=provenance,
        warnings=warnings,
        costs=options,
        worst=options.worst,
    )
    write_text(html, REPORT, text)

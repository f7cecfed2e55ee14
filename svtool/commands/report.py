"""Write one HTML page of metrics, plots and provenance."""

from dataclasses import dataclass
from pathlib import Path

from svtool.commands.declaration import command
from svtool.evaluation.options import DetectionOptions
from svtool.options import input_file, option
from svtool.paths import PathLike
from svtool.version import __version__


@dataclass(frozen=True, kw_only=True)
class ReportOptions(DetectionOptions):
    """Options of `report`."""

    model: tuple[PathLike, ...] = input_file(
        "A model to describe; may be repeated.", "MODEL.h5", default=()
    )
    title: str | None = option(None, "Of the page.")
    worst: int = option(10, "Trials of each class to list.", low=0, high=10_000)


@command(
    usage="SCORES TRIALS REPORT.html",
    writes="html",
    example="exp/scores data/eval/trials report.html --model system.h5",
)
def report(
    scores: PathLike, trials: PathLike, html: PathLike, options: ReportOptions = ReportOptions()
) -> None:
    """Writes the metrics with their intervals, four plots, the worst trials and the provenance.

    Args:
        scores: The score file.
        trials: The labelled trial list.
        html: The page to write. It needs no other file.
        options: The costs, the bootstrap, the title, and the models to describe. A model is
            refused if its lineage contradicts that of the scores.
    """
    from svtool.archives import hdf5
    from svtool.archives.scores import read_scores
    from svtool.corpus.trials import scores_of
    from svtool.evaluation.report import page
    from svtool.output import write_text
    from svtool.pipeline.evaluation import Key
    from svtool.pipeline.provenance import file_facts
    from svtool.system.caveats import caveats_of

    key = Key.read(trials)
    scores_header, scored_trials, all_scores = read_scores(scores)
    trial_scores = scores_of(key.trials, trials, scored_trials, all_scores, scores)

    provenance = {
        f"Scores: {Path(scores).name}": file_facts(scores, scores_header),
        f"Trials: {Path(trials).name}": file_facts(trials),
    }
    warnings = []
    for number, model in enumerate(options.model, 1):
        model_header = hdf5.read_header(model)
        hdf5.require_same_lineage(model_header, model, scores_header, scores)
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
    write_text(html, text)

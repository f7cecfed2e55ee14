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
    """Writes the metrics with their intervals, four plots, the worst trials and the provenance."""
    from svtool.archives import hdf5
    from svtool.archives.scores import read_scores
    from svtool.corpus.trials import scores_of
    from svtool.evaluation.report import page
    from svtool.output import write_text
    from svtool.pipeline.evaluation import Key
    from svtool.pipeline.report import _digest, _facts

    key, (header, scored, values) = Key.read(trials), read_scores(scores)
    values = scores_of(key.trials, trials, scored, values, scores)
    provenance = {
        f"Scores: {Path(scores).name}": _digest(scores) | _facts(header),
        f"Trials: {Path(trials).name}": _digest(trials),
    }
    for number, path in enumerate(options.model, 1):
        hdf5.require_same_lineage(model := hdf5.read_header(path), path, header, scores)
        provenance[f"Model {number}: {Path(path).name}"] = _digest(path) | _facts(model)
    provenance["This report"] = {
        "svtool": __version__,
        "resamplings": options.bootstrap,
        "seed": options.seed,
    }
    title, metrics = options.title or f"Report on {Path(scores).name}", key.metrics(values, options)
    write_text(
        html,
        page(
            title, values, key.targets, key.trials.name, metrics, provenance, options, options.worst
        ),
    )

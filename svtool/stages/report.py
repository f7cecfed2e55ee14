"""report."""

import hashlib
from pathlib import Path

from svtool.archives import hdf5
from svtool.archives.scores import read_scores
from svtool.corpus.trials import scores_of
from svtool.evaluation.report import page
from svtool.options.base import PathLike
from svtool.options.evaluation import ReportOptions
from svtool.output import write_text
from svtool.stages.base import stage
from svtool.stages.evaluation import Key
from svtool.version import __version__


def _digest(path: PathLike) -> dict[str, object]:
    if not Path(path).is_file():
        return {}
    with open(path, "rb") as file:
        return {"SHA-256": hashlib.file_digest(file, "sha256").hexdigest()}


def _facts(header: hdf5.Header) -> dict[str, object]:
    """Paths among the options are left out: a report is made to be passed on."""
    settings = {"options": header.options, "front end": header.frontend, "details": header.details}
    listed = {
        title: ", ".join(
            f"{k}={v}" for k, v in values.items() if v not in (None, []) and "/" not in str(v)
        )
        for title, values in settings.items()
    }
    lineage = {f"fingerprint of its {role}": value for role, value in header.lineage.items()}
    facts = {"kind": header.kind, "fingerprint": header.fingerprint, **lineage, **listed}
    return {name: value for name, value in facts.items() if value}


@stage(writes="html")
def report(
    scores: PathLike, trials: PathLike, html: PathLike, options: ReportOptions = ReportOptions()
) -> None:
    """Writes the metrics with their intervals, four plots, the worst trials and the provenance."""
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

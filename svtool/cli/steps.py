"""svtool run-steps: a recipe's commands, each only if its output is not current."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from svtool.cli.plan import Step, read_plan
from svtool.cli.runners import RUNNERS
from svtool.cli.stage_command import config_option, option_of, start_logging
from svtool.compute.options import JobOptions, Resources
from svtool.errors import SvtoolError
from svtool.pipeline.options import Sharded, Training

log = logging.getLogger(__name__)


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    handler, logger = logging.FileHandler(path, "w", encoding="utf-8"), logging.getLogger("svtool")
    logger.addHandler(handler)
    try:
        yield
    except SvtoolError as error:
        handler.emit(logging.makeLogRecord({"msg": f"Error: {error}"}))
        raise
    finally:
        logger.removeHandler(handler)
        handler.close()


def _on_screen(record: logging.LogRecord) -> bool:
    """The iterations of EM go to a step's log alone."""
    return record.levelno >= logging.WARNING or " iteration " not in record.getMessage()


@click.command(
    "run-steps",
    help=RUNNERS["run-steps"].summary
    + " The plan comes on standard input, from recipes/common/lib.sh.",
    epilog="\b\nExample:\n  printf '%s\\0' 3 train-ubm feats.h5 exp/ubm.h5 | svtool run-steps exp",
    params=[*map(option_of, fields(JobOptions)), config_option()],
)
@click.argument("work", type=click.Path(path_type=Path))
@click.option(
    "--cmd",
    type=click.Choice(["local", "slurm", "sge", "pbs"]),
    default="local",
    help="Where steps run.",
)
@click.option(
    "--nj", type=click.IntRange(1), help="Threads here; or array tasks and workers on a cluster."
)
def run_steps(work: Path, cmd: str, nj: int | None, **settings: Any) -> None:
    from svtool.cli.sharded_step import run_as_array
    from svtool.pipeline.files import remove_parts
    from svtool.pipeline.stamps import Stamp

    job = JobOptions(**settings)
    start_logging().addFilter(_on_screen)
    for step in [Step.parse(words) for words in read_plan(sys.stdin.buffer.read())]:
        name = os.path.relpath(step.output, work)
        stamp = Stamp.of(step.output, step.words[0], step.options.record(), step.inputs)
        if stamp.current:
            log.info("%s: %s is current", step.words[0], name)
            continue
        log.info("%s: %s", step.words[0], name)
        started, own_log = time.perf_counter(), work / "log" / f"{name.replace(os.sep, '.')}.log"
        with logging_to(own_log):
            if cmd != "local" and isinstance(step.options, Sharded):
                run_as_array(step, stamp.key, cmd, nj or 2, job, own_log)
            elif cmd != "local" and isinstance(step.options, Training):
                step.run(cluster=cmd, workers=nj or 2, **settings)
            else:
                if isinstance(step.options, Sharded):
                    remove_parts(step.output)
                step.run(
                    **{"jobs": nj}
                    if nj and cmd == "local" and isinstance(step.options, Resources)
                    else {}
                )
        stamp.write(time.perf_counter() - started)

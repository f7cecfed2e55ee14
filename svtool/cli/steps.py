"""svtool run-steps: a recipe's commands, each only if its output is not current."""

import logging
import os
import sys
import time
from dataclasses import asdict, fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from svtool.cli.config import config_option
from svtool.cli.logs import logging_to, start_logging
from svtool.cli.plan import Step, read_plan
from svtool.cli.runners import RUNNERS
from svtool.cli.stage_command import option_of
from svtool.compute.options import JobOptions, Resources
from svtool.output import forcing
from svtool.pipeline.options import Sharded, Training

log = logging.getLogger(__name__)

DEFAULT_CLUSTER_JOBS = 2


def _is_for_screen(record: logging.LogRecord) -> bool:
    """Whether to show a message. The iterations of EM go only to a step's log file."""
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
@click.option("--force", is_flag=True, help="Pass it to every step that takes it.")
@click.option("--allow-commands", is_flag=True, help="Pass it to every step that takes it.")
def run_steps(
    work: Path, cmd: str, nj: int | None, force: bool, allow_commands: bool, **job_settings: Any
) -> None:
    """Runs the plan on standard input, with a log for each step in `work`/log."""
    from svtool.cli.sharded_step import run_as_array
    from svtool.pipeline.files import require_replaceable_whole
    from svtool.pipeline.stamps import Stamp

    job = JobOptions(**job_settings)
    cluster_jobs = nj or DEFAULT_CLUSTER_JOBS
    start_logging().addFilter(_is_for_screen)
    # Every step is parsed before any runs, so that a mistake in the last costs no time.
    flags = [
        name for name, is_on in (("force", force), ("allow_commands", allow_commands)) if is_on
    ]
    steps = [Step.parse(words, flags) for words in read_plan(sys.stdin.buffer.read())]
    for step in steps:
        command_name = step.command.name
        output_name = os.path.relpath(step.output, work)
        stamp = Stamp.of(step.output, command_name, step.options.record(), step.inputs)
        if stamp.current:
            log.info("%s: %s is current", command_name, output_name)
            continue

        log.info("%s: %s", command_name, output_name)
        log_file = work / "log" / f"{output_name.replace(os.sep, '.')}.log"
        started = time.perf_counter()
        with logging_to(log_file), forcing(force):
            if isinstance(step.options, Sharded):
                require_replaceable_whole(stamp, str(step.command.makes))
            if cmd == "local":
                _run_here(step, threads=nj)
            elif isinstance(step.options, Sharded):
                run_as_array(step, stamp.key, cmd, cluster_jobs, job, log_file)
            elif isinstance(step.options, Training):
                step.run(cluster=cmd, workers=cluster_jobs, **asdict(job))
            else:
                step.run()
        stamp.write(time.perf_counter() - started)


def _run_here(step: Step, threads: int | None) -> None:
    from svtool.pipeline.files import put_in_place

    changes = {"jobs": threads} if threads and isinstance(step.options, Resources) else {}
    if not isinstance(step.options, Sharded) or not step.output.is_dir():
        step.run(**changes)
        return
    # A run on a cluster left its parts here. They stay until the step has succeeded.
    with TemporaryDirectory(prefix=f".{step.output.name}.", dir=step.output.parent) as folder:
        new = Path(folder, step.output.name)
        replace(step, arguments=[*step.arguments[:-1], new]).run(**changes)
        put_in_place(new, step.output)

"""svtool run-steps: a recipe's commands, each only if its output is not current."""

import json
import logging
import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from itertools import islice
from pathlib import Path
from typing import Any

import click

from svtool.cli.commands import COMMANDS, RUNNERS
from svtool.cli.stage_command import StageCommand, config_option, option_of, start_logging
from svtool.errors import ForeignPart, SvtoolError
from svtool.options.base import Options, Resources, Sharded
from svtool.options.cluster import JobOptions, Training
from svtool.output import write_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    command: StageCommand
    words: list[str]
    arguments: list[Any]
    options: Options
    output: Path

    @classmethod
    def parse(cls, words: list[str]) -> "Step":
        """`COMMAND ...`, or `--into FILE COMMAND ...` for a command that only prints."""
        into, words = (
            (words[1], words[2:]) if words[:1] == ["--into"] and len(words) > 1 else (None, words)
        )
        if not words or words[0] not in COMMANDS or COMMANDS[words[0]].has_output == bool(into):
            raise SvtoolError(
                f"`{' '.join(words)}` is not a step. A step is a command that writes, or "
                "`--into FILE` and one that prints."
            )
        command = StageCommand(words[0])
        arguments, options = command.call(command.make_context(f"svtool {words[0]}", words[1:]))
        return cls(command, words, arguments, options, Path(into or arguments[-1]))

    @property
    def inputs(self) -> list[Any]:
        given = self.arguments[:-1] if self.command.row.has_output else self.arguments
        return [
            p for a in given for p in (a if isinstance(a, tuple) else [a])
        ] + self.options.inputs()

    def run(self, **changes: Any) -> None:
        result = self.command.stage(self.arguments, replace(self.options, **changes))
        if not self.command.row.has_output:
            if not result.get("valid", True):
                first = result["problems"][0]
                raise SvtoolError(
                    f"{self.arguments[0]} has {len(result['problems'])} problems, such as {first['id']}: "
                    f"{first['problem']}.\n"
                    f"`svtool {shlex.join(self.words)}` lists them, and --fix leaves them out."
                )
            write_text(self.output, json.dumps(result) + "\n")

    def shard(self, index: int, count: int, part: Path) -> list[str]:
        """The command line that makes one part of the output."""
        at = max(i for i, word in enumerate(self.words) if word == self.arguments[-1])
        words = [*self.words[:at], str(part), *self.words[at + 1 :], "--shard", f"{index}/{count}"]
        return [sys.executable, "-P", "-m", "svtool", *words]


def read_plan(stream: bytes) -> Iterator[list[str]]:
    """Each step is its number of words and then the words, all ended by NUL: any path is safe."""
    words = map(os.fsdecode, stream.split(b"\0")[:-1])
    for count in words:
        if not count.isdecimal():
            raise SvtoolError(
                "Standard input is not a plan. recipes/common/lib.sh shows how one is written."
            )
        yield list(islice(words, int(count)))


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


def _run_as_array(
    step: Step, key: str, scheduler: str, count: int, job: JobOptions, logs: Path
) -> None:
    """Parts gather in a hidden folder, so a rerun submits only the missing ones."""
    from svtool.compute.job_arrays import run_array
    from svtool.compute.schedulers import log_ending
    from svtool.stages.files import merge, publish_parts

    home = step.output.with_name(f".{step.output.name}.parts")
    folder = home / f"{key}-{count}"
    for stale in set(home.glob("*")) - {folder}:
        shutil.rmtree(stale) if stale.is_dir() else stale.unlink()
    parts = {k: folder / f"part-{k:0{len(str(count))}}.h5" for k in range(1, count + 1)}
    own_logs = {k: logs.with_suffix(f".{k}.log") for k in parts}
    if missing := [k for k, part in parts.items() if not part.exists()]:
        tasks = {own_logs[k]: step.shard(k, count, parts[k]) for k in missing}
        for old in tasks:
            old.unlink(missing_ok=True)
        log.info("Submitting shards %s of %d to %s", ", ".join(map(str, missing)), count, scheduler)
        job_id = run_array(
            scheduler, f"svtool-{step.words[0]}", tasks, job, logs.with_suffix(".sh")
        )
        if failed := [k for k in missing if not parts[k].exists()]:
            raise SvtoolError(
                f"Shard {', '.join(f'{k}/{count}' for k in failed)} of {step.words[0]} failed in job {job_id}. "
                f"A rerun submits only what is missing. The end of {own_logs[failed[0]]}:\n"
                + log_ending(own_logs[failed[0]])
            )
    try:
        if step.words[0] == "score":
            merge([folder], step.output)
        else:
            publish_parts(folder, step.output)
    except ForeignPart:
        shutil.rmtree(home)  # an input changed between two runs, and the next must start afresh
        raise
    shutil.rmtree(home)


@click.command(
    "run-steps",
    help=RUNNERS["run-steps"][1] + " The plan comes on standard input, from recipes/common/lib.sh.",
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
    from svtool.stages.files import remove_parts
    from svtool.stages.stamps import Stamp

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
                _run_as_array(step, stamp.key, cmd, nj or 2, job, own_log)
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

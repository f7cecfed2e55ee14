"""Running some commands as one job array, and waiting for it."""

import os
import re
import secrets
import shlex
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from svtool.compute.options import JobOptions
from svtool.compute.schedulers import (
    REFUSAL_CHARACTERS,
    SCHEDULERS,
    Scheduler,
    cluster_class,
    job_settings,
    thread_limits,
)
from svtool.errors import SvtoolError
from svtool.output import INTERNAL, write_text

JOB_ID = re.compile(r"\d+(\[\])?")  # PBS ends an array's id with brackets


def array_script(
    name: str, title: str, tasks: Mapping[Path, Sequence[str]], options: JobOptions
) -> str:
    """The shell script of a job array, whose task k runs the k-th command.

    Args:
        name: The scheduler, a key of SCHEDULERS.
        title: The job's name.
        tasks: The words of each command, keyed by the path of its log. Every word is quoted.
        options: What each task asks of the scheduler.
    """
    job = cluster_class(name).job_cls(**job_settings(name, options, title))
    task_number = "${" + SCHEDULERS[name].task_variable + ":-1}"
    lines = [
        "#!/usr/bin/env bash",
        job.job_header.replace("%J", "%A_%a") if name == "slurm" else job.job_header,  # of its logs
        thread_limits(options.job_cores),
        f"cd {shlex.quote(os.getcwd())} || exit",
        f'case "{task_number}" in',
    ]
    for number, (log, words) in enumerate(tasks.items(), 1):
        quoted_log = shlex.quote(str(log.absolute()))
        command = shlex.join(words)
        show_command = f"printf '%s\\n' {shlex.quote(command)}"
        lines.append(f"  {number}) {{ {show_command}; exec {command}; }} >{quoted_log} 2>&1 ;;")
    lines.append("esac")
    return "\n".join(lines) + "\n"


def _array_flags(scheduler: Scheduler, task_count: int) -> list[str]:
    flags = [flag.format(n=task_count) for flag in scheduler.array_flags]
    if task_count <= 1:  # PBS has no array of one task
        return [flag for flag in flags if not flag.startswith("-J")]
    return flags


class EndedJob(NamedTuple):
    """A job array's id, and whether the scheduler says that its tasks ended well."""

    id: str
    succeeded: bool


def _job_id_in(lines: Iterable[str]) -> str | None:
    return next((match[0] for match in map(JOB_ID.match, lines) if match), None)


def _cancel(
    scheduler: Scheduler, submission: subprocess.Popen[str], lines: list[str], title: str
) -> None:
    """Cancels the whole array. An interrupted `qsub -sync` of SGE would take only the pending tasks."""
    target = _job_id_in(lines) or (title if scheduler.cancels_by_name else None)
    if target:
        subprocess.run([scheduler.cancel_program, target])
    submission.terminate()
    if not target and submission.stdout and (late_id := _job_id_in(submission.stdout)):
        subprocess.run([scheduler.cancel_program, late_id])


def run_array(
    name: str, title: str, tasks: Mapping[Path, Sequence[str]], options: JobOptions, script: Path
) -> EndedJob:
    """Submits a job array and waits until all its tasks have ended, well or not.

    The `array_script` of the other arguments is written to `script`. Ctrl-C cancels the tasks.
    """
    scheduler = SCHEDULERS[name]
    if scheduler.cancels_by_name:
        title += f"-{secrets.token_hex(4)}"  # so that no other run's job has the name
    write_text(script, INTERNAL, array_script(name, title, tasks, options))
    lines: list[str] = []
    with subprocess.Popen(
        [scheduler.submit_program, *_array_flags(scheduler, len(tasks)), str(script.absolute())],
        cwd=script.parent,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as submission:
        assert submission.stdout
        try:
            for line in submission.stdout:
                lines.append(line.strip())
        except KeyboardInterrupt:
            _cancel(scheduler, submission, lines, title)
            raise
    job_id = _job_id_in(lines)
    if job_id is None:
        reason = " ".join(lines)[-REFUSAL_CHARACTERS:]
        raise SvtoolError(f"{scheduler.submit_program} refused {script}: {reason}")
    return EndedJob(job_id, succeeded=submission.returncode == 0)

"""Running some commands as one job array, and waiting for it."""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from svtool.compute.options import JobOptions
from svtool.compute.schedulers import (
    REFUSAL_CHARACTERS,
    SCHEDULERS,
    Scheduler,
    cluster_class,
    job_settings,
)
from svtool.errors import SvtoolError
from svtool.output import write_text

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
        job.job_header,
        f"cd {shlex.quote(os.getcwd())} || exit",
        f'case "{task_number}" in',
    ]
    for number, (log, words) in enumerate(tasks.items(), 1):
        quoted_log = shlex.quote(str(log.absolute()))
        lines.append(f"  {number}) exec {shlex.join(words)} >{quoted_log} 2>&1 ;;")
    lines.append("esac")
    return "\n".join(lines) + "\n"


def _array_flags(scheduler: Scheduler, task_count: int) -> list[str]:
    flags = [flag.format(n=task_count) for flag in scheduler.array_flags]
    if task_count <= 1:  # PBS has no array of one task
        return [flag for flag in flags if not flag.startswith("-J")]
    return flags


def run_array(
    name: str, title: str, tasks: Mapping[Path, Sequence[str]], options: JobOptions, script: Path
) -> str:
    """Submits a job array and waits until all its tasks have ended, well or not.

    The `array_script` of the other arguments is written to `script`. Ctrl-C cancels the tasks.

    Returns:
        The job's id.
    """
    scheduler = SCHEDULERS[name]
    write_text(script, array_script(name, title, tasks, options))
    output_lines = []
    job_id = None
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
                output_lines.append(line.strip())
                match = JOB_ID.match(line)
                if match and job_id is None:
                    job_id = match[0]
        except KeyboardInterrupt:
            if job_id is not None:
                subprocess.run([scheduler.cancel_program, job_id])
            submission.terminate()
            raise
    if job_id is None:
        reason = " ".join(output_lines)[-REFUSAL_CHARACTERS:]
        raise SvtoolError(f"{scheduler.submit_program} refused {script}: {reason}")
    return job_id

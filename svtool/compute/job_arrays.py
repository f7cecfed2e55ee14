"""Running some commands as one job array, and waiting for it."""

import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from svtool.compute.options import JobOptions
from svtool.compute.schedulers import SCHEDULERS, cluster_class, job_settings
from svtool.errors import SvtoolError
from svtool.output import write_text


def array_script(
    name: str, title: str, tasks: Mapping[Path, Sequence[str]], options: JobOptions
) -> str:
    """`tasks` are commands by their logs. Every word is quoted, so a path stays a path."""
    header = cluster_class(name).job_cls(**job_settings(name, options, title)).job_header
    cases = [
        f"  {number}) exec {shlex.join(words)} >{shlex.quote(str(log.absolute()))} 2>&1 ;;"
        for number, (log, words) in enumerate(tasks.items(), 1)
    ]
    task = f'"${{{SCHEDULERS[name].task_variable}:-1}}"'
    lines = [
        "#!/usr/bin/env bash",
        header,
        f"cd {shlex.quote(os.getcwd())} || exit",
        f"case {task} in",
        *cases,
        "esac",
    ]
    return "\n".join(lines) + "\n"


def run_array(
    name: str, title: str, tasks: Mapping[Path, Sequence[str]], options: JobOptions, script: Path
) -> str:
    """Returns the job's id once all its tasks have ended, well or not. Ctrl-C cancels them."""
    scheduler = SCHEDULERS[name]
    write_text(script, array_script(name, title, tasks, options))
    # PBS has no array of one task.
    flags = [
        f.format(n=len(tasks)) for f in scheduler.array if len(tasks) > 1 or not f.startswith("-J")
    ]
    with subprocess.Popen(
        [scheduler.program, *flags, str(script.absolute())],
        cwd=script.parent,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as submission:
        assert submission.stdout
        said, job = [], None
        try:
            for line in submission.stdout:
                said.append(line.strip())
                job = job or re.match(r"\d+(\[\])?", line)
        except KeyboardInterrupt:
            if job:
                subprocess.run([scheduler.cancel, job[0]])
            submission.terminate()
            raise
    if not job:
        raise SvtoolError(f"{scheduler.program} refused {script}: {' '.join(said)[-300:]}")
    return job[0]

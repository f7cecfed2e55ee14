"""Running a recipe's svtool commands, here or on a cluster, unless their outputs are current."""

import logging
import os
import time
from dataclasses import dataclass, field, fields
from pathlib import Path
from tempfile import TemporaryDirectory

from svtool.cli.logs import logging_to
from svtool.cli.recipe_conf import RecipeConf
from svtool.cli.sharded_step import run_as_array
from svtool.cli.stage_command import StageCommand
from svtool.cli.step import Step
from svtool.commands import NAMES
from svtool.compute.options import JobOptions, Resources
from svtool.errors import SvtoolError
from svtool.options import Replacing, flag_name
from svtool.output import forcing
from svtool.pipeline.files import put_in_place, require_replaceable_whole
from svtool.pipeline.options import Sharded, Training
from svtool.pipeline.stamps import Stamp, stage_that_made

log = logging.getLogger(__name__)

DEFAULT_CLUSTER_JOBS = 2


@dataclass
class StepRunner:
    """Runs the steps of one run of a recipe.

    Attributes:
        work: The recipe's folder, which gets a log for each step.
        conf: The recipe's option files.
        scheduler: Of --cmd, or None to run everything here.
        jobs: Of --nj.
        job: What each batch job asks of the scheduler.
        job_files: The option files that say so.
        flags: The names of options to turn on in every command that has them.
        first_stage: Of --stage.
        is_dry_run: Whether to print the commands in place of running them.
        reached: The outputs of the steps so far.
        pending: In a dry run, those of them that would be made.
    """

    work: Path
    conf: RecipeConf
    scheduler: str | None
    jobs: int | None
    job: JobOptions
    job_files: tuple[str, ...]
    flags: list[str]
    first_stage: int
    is_dry_run: bool
    reached: set[Path] = field(default_factory=set)
    pending: set[Path] = field(default_factory=set)

    def run(self, stage: int, words: list[str], unless_made: bool = False) -> str:
        """Runs `[--into FILE] svtool COMMAND ...`, and returns what it has to print.

        Args:
            stage: The recipe's stage that the command is in.
            words: The command line.
            unless_made: Whether to leave an output that an earlier command of this run has seen to,
                or that a stage before --stage made.
        """
        step = self._parse(words)
        output = step.output
        if output is None:
            return step.line + "\n" if self.is_dry_run else step.run()
        if unless_made and self._is_seen_to(output):
            return ""
        self.reached.add(output)

        stamp = Stamp.of(output, step.name, step.options.record(), step.inputs)
        is_current = stamp.current and not self._reads_pending(step)
        if self.is_dry_run:
            if is_current:
                return f"# {self._name_of(output)!r} is current\n"
            self.pending.add(output)
            return step.line + "\n"
        if is_current:
            log.info("%s: %s is current", step.name, self._name_of(output))
            return ""
        log.info("%s: %s", step.name, self._name_of(output))
        started = time.perf_counter()
        printed = self._make(step, stamp)
        stamp.write(stage, time.perf_counter() - started)
        return printed

    def _parse(self, words: list[str]) -> Step:
        result_file = None
        if words[0] == "--into":
            result_file, words = Path(words[1]), words[2:]
        if len(words) < 2 or words[0] != "svtool" or words[1] not in NAMES:
            raise SvtoolError(f"`{' '.join(words[:2])}` is not a command. See `svtool --help`.")
        command = StageCommand(words[1])
        own_words = self.conf.with_overrides(words[2:])
        return Step.parse(command, [*self._site_words(command), *own_words], result_file)

    def _site_words(self, command: StageCommand) -> list[str]:
        """The options that the recipe's own options add to a command."""
        names = {spec.name for spec in fields(command.options_class)}
        words = [flag_name(name) for name in self.flags if name in names]
        if self.scheduler and issubclass(command.options_class, Training):
            workers = self.jobs or DEFAULT_CLUSTER_JOBS
            words += [f"--cluster={self.scheduler}", f"--workers={workers}"]
            words += [f"--config={path}" for path in self.job_files]
        elif self.jobs and not self.scheduler and issubclass(command.options_class, Resources):
            words.append(f"--jobs={self.jobs}")
        return words

    def _is_seen_to(self, output: Path) -> bool:
        if output in self.reached:
            return True
        stage = stage_that_made(output) if self.first_stage else None
        return stage is not None and stage < self.first_stage

    def _reads_pending(self, step: Step) -> bool:
        inputs = [Path(path).absolute() for path in step.inputs]
        return any(place in self.pending for path in inputs for place in (path, *path.parents))

    def _name_of(self, output: Path) -> str:
        return os.path.relpath(output, self.work)

    def _make(self, step: Step, stamp: Stamp) -> str:
        log_name = self._name_of(stamp.output).replace(os.sep, ".").lstrip(".")
        log_file = self.work / "log" / f"{log_name}.log"
        with logging_to(log_file, step.line), forcing(step.options.part(Replacing).force):
            if not isinstance(step.options, Sharded):
                return step.run()
            require_replaceable_whole(stamp, str(step.command.declared.makes))
            if self.scheduler:
                count = self.jobs or DEFAULT_CLUSTER_JOBS
                run_as_array(step, stamp, self.scheduler, count, self.job, log_file)
            elif stamp.output.is_dir():
                _replace_parts(step, stamp.output)
            else:
                step.run()
        return ""


def _replace_parts(step: Step, output: Path) -> None:
    """Runs a step whose output a cluster left as parts. They stay until the step has succeeded."""
    with TemporaryDirectory(prefix=f".{output.name}.", dir=output.parent) as folder:
        new = Path(folder, output.name)
        step.run(output=new)
        put_in_place(new, output)

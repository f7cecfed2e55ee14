"""Write a trial list from labelled utterances."""

import logging
from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.options import Replacing, input_file, option
from svtool.paths import PathLike

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TrialsOptions(Replacing):
    """Options of `make-trials`."""

    enrol: PathLike | None = input_file("Enrol these utterances, not those of DATA.", "DATA")
    by_speaker: bool = option(False, "Models are the speakers of --enrol; score with its spk2utt.")
    thin: int = option(
        1, "Take non-targets from an even sample of one pair in N.", low=1, metavar="N"
    )
    same_session: bool = option(False, "Also take targets from within one session.")
    cross_gender: bool = option(False, "Also take non-targets across genders.")

    def check(self) -> None:
        if self.by_speaker and not self.enrol:
            raise SvtoolError(
                "--by-speaker needs --enrol, so that no test is part of its own model."
            )


@command(
    usage="DATA TRIALS",
    writes="trials",
    makes="trials",
    example="data/eval data/eval/trials --thin 3",
)
def make_trials(data: PathLike, trials: PathLike, options: TrialsOptions = TrialsOptions()) -> None:
    """Writes a labelled trial list: every pair in the data, or each enrolment against each test.

    Args:
        data: A data directory with speakers. With `options.enrol`, its utterances are the tests.
        trials: The list to write.
        options: What to enrol, and which pairs to take.
    """
    from svtool.corpus.data import read_data
    from svtool.corpus.pairing import pair_blocks, speaker_models, unheard_tests
    from svtool.corpus.sessions import with_sessions_for_trials
    from svtool.corpus.trials import TRIAL_LIST, format_trials
    from svtool.output import writing_text

    tests = read_data(data, allow_commands=True)
    enrolments = read_data(options.enrol, allow_commands=True) if options.enrol else []
    if not options.same_session:
        everything = with_sessions_for_trials([*enrolments, *tests])
        enrolments, tests = everything[: len(enrolments)], everything[len(enrolments) :]
    if options.by_speaker:
        tests = unheard_tests(tests, enrolments, options.same_session)
        enrolments = speaker_models(enrolments)
    blocks = pair_blocks(
        enrol=enrolments or tests,
        test=tests if enrolments else None,
        thin=options.thin,
        same_session=options.same_session,
        cross_gender=options.cross_gender,
    )
    written = targets = 0
    with writing_text(trials, TRIAL_LIST) as file:
        for block in blocks:
            assert block.targets is not None
            file.writelines(format_trials(block))
            written += len(block)
            targets += int(block.targets.sum())
        if not targets:
            raise SvtoolError(
                f"{data} gives no target trial: no speaker has two sessions. See --same-session."
            )
    log.info("%s trials, of which %s are targets", f"{written:,}", f"{targets:,}")

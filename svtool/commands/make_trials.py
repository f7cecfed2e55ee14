"""Write a trial list from labelled utterances."""

import logging
from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.options import Options, input_file, option
from svtool.paths import PathLike

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TrialsOptions(Options):
    """Options of `make-trials`."""

    enrol: PathLike | None = input_file("Enrol these utterances, not those of DATA.", "DATA")
    by_speaker: bool = option(False, "Models are the speakers of --enrol; score with its spk2utt.")
    thin: int = option(1, "Take non-targets from every Nth pair only.", low=1, metavar="N")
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
    from svtool.corpus.pairing import pair_up, speaker_models, unheard_tests
    from svtool.corpus.trials import write_trials

    utterances = read_data(data, allow_commands=True)
    enrolments = read_data(options.enrol, allow_commands=True) if options.enrol else None
    if enrolments and options.by_speaker:
        utterances = unheard_tests(utterances, enrolments, options.same_session)
        enrolments = speaker_models(enrolments)
    pairs = pair_up(
        enrol=enrolments or utterances,
        test=utterances if enrolments else None,
        thin=options.thin,
        same_session=options.same_session,
        cross_gender=options.cross_gender,
    )
    if not utterances or pairs.targets is None or not pairs.targets.any():
        raise SvtoolError(
            f"{data} gives no target trial: no speaker has two sessions. See --same-session."
        )
    write_trials(trials, pairs)
    log.info("%s trials, of which %s are targets", f"{len(pairs):,}", f"{pairs.targets.sum():,}")

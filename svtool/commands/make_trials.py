"""Write a trial list from labelled utterances."""

import logging
from dataclasses import dataclass, replace

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.options import Options, input_file, option
from svtool.paths import PathLike

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TrialsOptions(Options):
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
    """Writes a labelled trial list: every pair in the data, or each enrolment against each test."""
    from svtool.corpus.data import read_data
    from svtool.corpus.pairing import pair_up
    from svtool.corpus.trials import write_trials

    test = read_data(data, allow_commands=True)
    enrol = read_data(options.enrol, allow_commands=True) if options.enrol else None
    rules = options.thin, options.same_session, options.cross_gender
    if enrol and options.by_speaker:
        heard = {(u.speaker, u.id if options.same_session else u.session or u.id) for u in enrol}
        test = [
            u
            for u in test
            if (u.speaker, u.id if options.same_session else u.session or u.id) not in heard
        ]
        enrol = list({u.speaker: replace(u, id=u.speaker, session="") for u in enrol}.values())
    made = pair_up(enrol, test, *rules) if enrol else pair_up(test, None, *rules)
    if not test or made.targets is None or not made.targets.any():
        raise SvtoolError(
            f"{data} gives no target trial: no speaker has two sessions. See --same-session."
        )
    write_trials(trials, made)
    log.info("%s trials, of which %s are targets", f"{len(made):,}", f"{made.targets.sum():,}")

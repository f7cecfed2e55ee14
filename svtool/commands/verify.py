"""Weigh whether recordings are of one speaker."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any

from svtool.commands.declaration import command
from svtool.embedders.options import NetworkSettings, is_network
from svtool.options import Replacing, option
from svtool.paths import PathLike
from svtool.system.options import Decision, Hearing
from svtool.system.results import Verification, briefly
from svtool.version import __version__


@dataclass(frozen=True, kw_only=True)
class VerifyOptions(Decision, NetworkSettings, Replacing):
    """Options of `verify`."""

    report: PathLike | None = option(None, "Write a page for the case file.", metavar="CASE.html")
    title: str | None = option(None, "Of that page.")
    population: str | None = option(
        None, "The relevant population, in your words, for that page.", metavar="TEXT"
    )

    def check_effects(self) -> None:
        if not self.report:
            self.refuse(["title", "population", "force"], "there is no --report")


def _verified_with_report(
    system: PathLike, known: Sequence[PathLike], questioned: PathLike, options: VerifyOptions
) -> Verification:
    from svtool.archives.origins import write_origin
    from svtool.corpus.specifiers import parse_specifier
    from svtool.output import require_replaceable, write_text
    from svtool.pipeline.outputs import CASE_REPORT
    from svtool.pipeline.provenance import file_facts
    from svtool.pipeline.running import refuse_overwrite
    from svtool.system.case_report import case_page
    from svtool.system.recogniser import Recogniser

    assert options.report
    files = [parse_specifier(each).file for each in (*known, questioned)]
    refuse_overwrite(options.report, [system, *files])
    require_replaceable(options.report, CASE_REPORT)
    recogniser = Recogniser(system)
    result = recogniser.verify(known, questioned, options)
    provenance = {
        "file": Path(system).name,
        **file_facts(system),
        "fingerprint": result.model_fingerprint,
        "branch": result.branch,
        "calibration": f"for {result.adapted_to} trials" if result.adapted_to else "general",
        "svtool": __version__,
        "date": date.today(),
    }
    title = options.title or "Voice comparison"
    page = case_page(
        result, recogniser.validation_of(result), title, options.population, provenance
    )
    write_text(options.report, CASE_REPORT, page)
    write_origin(options.report, recogniser.file.header.derive("case", {}))
    return result


@command(
    usage="SYSTEM.h5|NETWORK.onnx KNOWN.wav... QUESTIONED.wav",
    abridged=briefly,
    example="system.h5 interview.wav call.wav:2@10-42.5",
)
def verify(
    system: PathLike,
    known: Sequence[PathLike],
    questioned: PathLike,
    options: VerifyOptions = VerifyOptions(),
) -> dict[str, Any]:
    """Weighs whether the questioned recording is of the known speaker.

    Args:
        system: From `train` or `adapt`. Or an ONNX network, perhaps as `hf://OWNER/REPOSITORY/FILE`.
        known: Recordings of one speaker. Each may name a channel, and spans or a speaker's turns:
            `call.wav:2@10-42.5,1:05-1:30`, `talk.wav@talk.rttm:speaker1`.
        questioned: A recording of one speaker.

    Returns:
        The fields of a `Verification`: the log-likelihood ratio, a decision, and what was heard.
        With a network, those of a `Similarity`.
    """
    options = options.part(VerifyOptions)
    network_settings = options.part(NetworkSettings)
    network_settings.require_network(system)
    if not is_network(system):
        if options.report:
            return asdict(_verified_with_report(system, known, questioned, options))
        from svtool.system.recogniser import Recogniser

        return asdict(Recogniser(system).verify(known, questioned, options))

    from svtool.embedders.network_files import open_network
    from svtool.system.similarity import compare_by_network

    of_decision = set(options.part(Decision).changed()) - set(options.part(Hearing).changed())
    options.refuse([*of_decision, "report"], "a network alone gives no ratio to decide by")
    network = open_network(system, network_settings)
    return asdict(compare_by_network(network, known, questioned, options))

"""Find each recording's speaker in a gallery, or nobody."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from svtool.commands.declaration import command
from svtool.corpus.options import AudioOptions
from svtool.errors import SvtoolError
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import AudioReading, Reading
from svtool.system.options import Identifying
from svtool.system.results import briefly

OF_DATA = ("subset", "raw_rate", "allow_commands")  # options that loose files have no use for


@dataclass(frozen=True, kw_only=True)
class IdentifyOptions(Identifying, AudioOptions, Reading):
    """Options of `identify`."""

    table: PathLike | None = option(
        None,
        "Write a row for each recording: with commas if the name ends in .csv, else with tabs.",
        metavar="FILE",
    )


def _row(answer: dict[str, Any]) -> dict[str, Any]:
    matches = [f"{match['speaker']} ({match['llr']:.2f})" for match in answer["matches"]]
    return {
        "recording": answer["recording"],
        "speaker": "-" if answer["error"] else answer["speaker"],
        "best matches (llr)": matches or "-",
        "note": answer["error"] or " ".join(answer["warnings"]),
    }


def _abridged(result: dict[str, Any]) -> dict[str, Any]:
    if "recordings" not in result:
        return briefly(result)
    answers = result["recordings"]
    return result | {"recordings": len(answers) if result["table"] else list(map(_row, answers))}


@command(
    usage="SYSTEM.h5 GALLERY.h5 AUDIO|DATA...",
    abridged=_abridged,
    example="system.h5 gallery.h5 calls --table matches.csv",
)
def identify(
    system: PathLike,
    gallery: PathLike,
    questioned: PathLike | Sequence[PathLike],
    options: IdentifyOptions = IdentifyOptions(),
) -> dict[str, Any]:
    """Finds the gallery's speakers who best match each recording, or nobody.

    Args:
        system: The system that made the gallery, or one adapted from it.
        gallery: From `enrol`.
        questioned: Files, folders and data directories, whose recordings each hold one speaker.

    Returns:
        For one file and no --table, the fields of an `Identification`. Else those of an `Answer` for
        each of the `recordings`, in which one that cannot be used has only an `error`.
    """
    from svtool.output import require_replaceable
    from svtool.pipeline.identification import identify_each
    from svtool.pipeline.match_table import write_table
    from svtool.pipeline.outputs import MATCHES
    from svtool.pipeline.running import refuse_overwrite
    from svtool.system.caveats import caveats_of
    from svtool.system.recogniser import Recogniser

    options = options.part(IdentifyOptions)
    sources = [questioned] if isinstance(questioned, str | os.PathLike) else list(questioned)
    if not sources:
        raise SvtoolError("No recording was given.")
    has_data = any(map(os.path.isdir, sources))
    if not has_data:
        options.refuse(OF_DATA, "no data directory was given")
    if options.table:
        refuse_overwrite(options.table, [system, gallery, *sources])
        require_replaceable(options.table, MATCHES)
    else:
        options.refuse(["force"], "there is no --table")
    recogniser = Recogniser(system)
    if len(sources) == 1 and not has_data and not options.table:
        return asdict(recogniser.identify(gallery, sources[0], options))

    answers = identify_each(recogniser, gallery, sources, options, options.part(AudioReading))
    unusable = [answer for answer in answers if answer.error]
    if len(unusable) == len(answers):
        raise SvtoolError(f"No recording is usable. {unusable[0].error}")
    if options.table:
        write_table(options.table, recogniser.file.header, answers)
    return {
        "recordings": [asdict(answer) for answer in answers],
        "identified": sum(answer.speaker is not None for answer in answers),
        "unusable": len(unusable),
        "table": options.table and os.fspath(options.table),
        "p_known": options.p_known,
        "llr_base": "e",
        "model_fingerprint": recogniser.file.header.fingerprint,
        "warnings": caveats_of(recogniser.file.header),
    }

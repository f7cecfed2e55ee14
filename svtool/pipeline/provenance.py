"""What a report says of the files behind it."""

import hashlib
from pathlib import Path
from typing import Any

from svtool.archives.fingerprints import extractor_fingerprint
from svtool.archives.header import Header, require_same_lineage
from svtool.archives.model_kinds import VECTOR_BACK_END
from svtool.errors import SvtoolError
from svtool.models.options import KindSettings
from svtool.paths import PathLike

# Any other kind of model may also lie behind the vectors that were scored.
ONLY_BACK_ENDS = (*VECTOR_BACK_END.kinds, "system", "calibration")


def records_its_models(scores: Header) -> bool:
    """Whether a score file says which models made it. Another program's text does not."""
    return bool(scores.lineage) or any(scores.details.get("backends", ()))


def require_behind_scores(
    model: Header, model_path: PathLike, scores: Header, scores_path: PathLike
) -> None:
    """Refuses a model that had no part in some scores, as far as their file records its models."""
    require_same_lineage(model, model_path, scores, scores_path)
    back_ends = {scores.lineage.get("backend"), *scores.details.get("backends", ())}
    if not records_its_models(scores) or model.fingerprint in back_ends or "" in back_ends:
        return
    if model.kind == "tvm" and "extractor" in scores.lineage:
        kinds = (KindSettings(kind=name) for name in ("ivector", "fasv"))
        extractors = [extractor_fingerprint(model.fingerprint, kind) for kind in kinds]
        had_a_part = scores.lineage["extractor"] in extractors
    else:
        had_a_part = model.kind not in ONLY_BACK_ENDS
    if not had_a_part:
        raise SvtoolError(
            f"{scores_path} was not scored with {model_path}. Name the model that scored it."
        )


def file_facts(path: PathLike, header: Header | None = None) -> dict[str, object]:
    """Facts about a file, by name: its SHA-256 digest, and what its header records.

    A folder of parts, or a pipe, has no digest.
    """
    facts: dict[str, object] = {}
    if Path(path).is_file():
        with open(path, "rb") as file:
            facts["SHA-256"] = hashlib.file_digest(file, "sha256").hexdigest()
    if header is not None:
        facts |= _header_facts(header)
    return facts


def _header_facts(header: Header) -> dict[str, str]:
    facts = {"kind": header.kind, "fingerprint": header.fingerprint}
    for role, fingerprint in header.lineage.items():
        facts[f"fingerprint of its {role}"] = fingerprint
    facts["options"] = _settings_text(header.options)
    facts["front end"] = _settings_text(header.frontend)
    facts["details"] = _settings_text(header.details)
    return {name: text for name, text in facts.items() if text}


def _settings_text(settings: dict[str, Any]) -> str:
    """The settings that have a value. Paths are left out, as a report is made to be passed on."""
    return ", ".join(
        f"{name}={value}"
        for name, value in settings.items()
        if value not in (None, []) and "/" not in str(value)
    )

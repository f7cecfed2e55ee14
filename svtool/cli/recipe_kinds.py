"""The kinds of vector as a recipe names them, so that its scripts need no list of their own."""

from typing import NamedTuple

from svtool.models.gmm import Gmm
from svtool.models.kinds import KINDS
from svtool.models.mfa import Mfa
from svtool.models.tvm import Tvm

EXTRACTORS = {"ubm": Gmm, "tvm": Tvm, "mfa": Mfa}  # the simplest first


class NamedKind(NamedTuple):
    """The value of `--kind`, the model to extract it with, and whether it takes `--beta`."""

    kind: str
    extractor: str
    takes_beta: bool


def named_kinds() -> dict[str, NamedKind]:
    """Each kind on the simplest model that gives it, and as `mfa_KIND` on an MFA in the UBM's place."""
    named = {}
    for name, kind in KINDS.items():
        extractors = [key for key, model in EXTRACTORS.items() if issubclass(model, kind.models)]
        takes_beta = "beta" in kind.options
        if extractors:
            named[name] = NamedKind(name, extractors[0], takes_beta)
        if "mfa" in extractors[1:]:
            named[f"mfa_{name}"] = NamedKind(name, "mfa", takes_beta)
    return named

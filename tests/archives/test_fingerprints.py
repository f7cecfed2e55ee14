from dataclasses import dataclass, replace

from svtool.archives.fingerprints import frontend_fingerprint
from svtool.archives.hdf5 import read_header
from svtool.frontend.options import FrontendOptions
from svtool.options import option
from tests.archives.test_released_files import RELEASED
from tests.support import refusal, svtool


@dataclass(frozen=True, kw_only=True)
class WithNewOption(FrontendOptions):
    dither: float = option(0.0, "An option of some later version.")


def test_a_new_option_changes_a_stored_fingerprint_only_when_it_is_used():
    stored = read_header(RELEASED / "1/feats.h5")
    frontend = WithNewOption(**stored.frontend)
    assert frontend_fingerprint(frontend) == stored.lineage["frontend"]
    assert frontend_fingerprint(replace(frontend, dither=1.0)) != stored.lineage["frontend"]


def test_a_stored_model_refuses_features_that_differ_only_in_a_new_option(trained, tmp_path):
    frontend = "--num-ceps", 2, "--delta-order", 0, "--frame-shift", 100, "--vad-noise-margin", 9
    svtool("extract-mfcc", trained / "eval", tmp_path / "feats.h5", *frontend)
    assert "different front ends" in refusal(
        "extract-vectors", RELEASED / "1/tvm.h5", tmp_path / "feats.h5", tmp_path / "vectors.h5"
    )

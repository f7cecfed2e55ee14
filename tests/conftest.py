import pytest
import soundfile
from hypothesis import Phase, settings

from tests.support import readers, svtool

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=150,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with synthetic voices and every stage's output on them. Tests only read it."""
    work = tmp_path_factory.mktemp("trained")
    svtool("make-voices", work, "--speakers", 24, "--utterances", 6, "--seconds", 4)
    for name in ("train", "eval"):
        svtool(
            "extract-mfcc", work / name, work / f"{name}.h5", "--num-ceps", 10, "--delta-order", 0
        )
    svtool("train-ubm", work / "train.h5", work / "ubm.h5", "--components", 8)
    svtool("train-tvm", work / "ubm.h5", work / "train.h5", work / "tvm.h5", "--rank", 12)
    svtool("train-mfa", work / "ubm.h5", work / "train.h5", work / "mfa.h5", "--rank", 3)
    for name in ("train", "eval"):
        svtool("extract-stats", work / "ubm.h5", work / f"{name}.h5", work / f"{name}.stats.h5")
        svtool("extract-vectors", work / "tvm.h5", work / f"{name}.h5", work / f"{name}.ivector.h5")
    svtool("train-plda", work / "train.ivector.h5", work / "plda.h5")
    svtool(
        "score",
        work / "eval.ivector.h5",
        work / "eval/trials",
        work / "scores",
        "--model",
        work / "plda.h5",
    )
    return work


@pytest.fixture(scope="session")
def speech():
    """Some seconds of one real reader, as 16-bit samples at 16 kHz."""
    (chapters,) = readers("eval", 1).values()
    return soundfile.read(chapters[0][0], dtype="int16")[0]


@pytest.fixture(scope="session")
def librispeech(tmp_path_factory):
    """A slice of the real speech, in the layout of ../shared/librispeech."""
    root = tmp_path_factory.mktemp("librispeech")
    for part, speakers in (("train", 24), ("eval", 8)):
        for speaker, chapters in readers(part, speakers).items():
            (root / part / speaker).mkdir(parents=True)
            for file in (file for chapter in chapters for file in chapter):
                soundfile.write(
                    root / part / speaker / f"{file.stem}.flac",
                    *soundfile.read(file, frames=128000),
                )
    return root


@pytest.fixture(scope="session")
def system(trained):
    svtool("train", trained / "train", trained / "system" / "system.h5", "--augment", 3)
    return trained / "system" / "system.h5"

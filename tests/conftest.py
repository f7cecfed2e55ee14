import numpy as np
import pytest
import soundfile
from hypothesis import Phase, settings

from svtool.corpus import voices
from tests.support import SHARED, readers, svtool

SPEECH_SOURCES = ["real", "synthetic"] if (SHARED / "librispeech").is_dir() else ["synthetic"]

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
def real_speech():
    """Some seconds of one real reader, as 16-bit samples at 16 kHz. It needs ../shared."""
    (chapters,) = readers("eval", 1).values()
    samples, _ = soundfile.read(chapters[0][0], dtype="int16")
    return samples


@pytest.fixture(scope="session")
def synthetic_speech():
    """Some seconds of one synthetic voice, with pauses, as 16-bit samples at 16 kHz."""
    rng = np.random.default_rng(0)
    voice = voices.Voice.draw(rng)
    microphone = voices.draw_microphone(rng)
    pieces = []
    for phrase_seconds, pause_seconds in [(1.6, 0.3), (0.9, 0.6), (2.1, 0.2), (1.2, 0.4)]:
        phrase, rate = voice.speak(phrase_seconds, microphone, rng)
        room_noise = 3e-4 * rng.normal(size=int(pause_seconds * rate))
        pieces += [phrase, room_noise]
    return np.round(32768 * np.concatenate(pieces)).astype(np.int16)


@pytest.fixture(scope="session", params=SPEECH_SOURCES)
def speech(request):
    """Runs a test on `synthetic_speech`, and on `real_speech` too where ../shared has it.

    A slow test asks for one of the two instead, so that it runs once.
    """
    return request.getfixturevalue(f"{request.param}_speech")


@pytest.fixture(scope="session")
def librispeech(tmp_path_factory):
    """A slice of the real speech, in the layout of ../shared/librispeech."""
    root = tmp_path_factory.mktemp("librispeech")
    for part, speakers in (("train", 24), ("eval", 8)):
        for speaker, chapters in readers(part, speakers).items():
            folder = root / part / speaker
            folder.mkdir(parents=True)
            for chapter in chapters:
                for file in chapter:
                    samples, rate = soundfile.read(file, frames=8 * 16000)
                    soundfile.write(folder / f"{file.stem}.flac", samples, rate)
    return root


@pytest.fixture(scope="session")
def system(trained):
    """A whole system, trained on the synthetic voices."""
    svtool("train", trained / "train", trained / "system" / "system.h5", "--augment", 3)
    return trained / "system" / "system.h5"

"""An option does what it says, or is an error."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from svtool import SvtoolError, api
from svtool.compute import memory
from svtool.pipeline.training_data import TrainingData
from tests.support import features, refusal, save, svtool, write

# The last word of each is the option that nothing would read.
IDLE = """
extract-mfcc eval OUT.h5 --vad=relative --vad-energy-threshold=12
extract-mfcc eval OUT.h5 --vad=none --vad-range=20
extract-mfcc eval OUT.h5 --speech-margin=0.2
extract-mfcc eval OUT.h5 --cmn-window=100
extract-mfcc eval OUT.h5 --delta-order=0 --delta-window=3
extract-mfcc eval OUT.h5 --seed=3
extract-mfcc eval OUT.h5 --dither=1
extract-mfcc eval OUT.h5 --raw-coding=alaw
train-ubm eval.h5 OUT.h5 --queue=long
train-ubm eval.h5 OUT.h5 --workers=5
train-tvm ubm.h5 eval.stats.h5 OUT.h5 --rank=3 --prune=0.1
train-relevance ubm.h5 eval.h5 OUT.h5 --theta=1 --mean-duration=3
train-plda eval.ivector.h5 OUT.h5 --degrees=4 --shared-residual=0.2
extract-vectors tvm.h5 eval.h5 OUT.h5 --channel=2
score eval.ivector.h5 eval/trials OUT --cohort-top=5
score eval.ivector.h5 eval/trials OUT --channel=2
score eval.ivector.h5 eval/trials OUT --prune=0.1
score eval.ivector.h5 eval/trials OUT --norm=z --cohort train.ivector.h5 --t-cohort=x
train-calibration scores eval/trials OUT.h5 --enrol-map=x
eval-eer scores eval/trials --seed=1
compare scores scores eval/trials --p-target=0.5
convert eval.ivector.h5 OUT.npz --name=x
merge scores OUT --subset=x
verify system.h5 a.wav b.wav --title=x
identify system.h5 gallery.h5 a.wav --subset=x
diarise system.h5 a.wav OUT --p-known=0.9
adapt system.h5 eval OUT.h5 --questioned train --subset=x
prepare librispeech wav OUT --speakers=3
prepare folder wav OUT --test-sessions=1
subset-data eval OUT --seed=4
validate-data eval --no-audio --channel=1
"""


@pytest.mark.parametrize("line", IDLE.strip().splitlines())
def test_an_option_that_would_have_no_effect_is_named(trained, tmp_path, monkeypatch, line):
    monkeypatch.chdir(trained)
    words = line.replace("OUT", str(tmp_path / "out")).split()
    flag, _ = words[-1].split("=")
    assert flag in refusal(*words)
    assert not list(tmp_path.iterdir())


def test_python_refuses_them_too(trained, tmp_path):
    with pytest.raises(SvtoolError, match="it is for --vad kaldi"):
        api.extract_mfcc(
            trained / "eval", tmp_path / "feats.h5", api.MfccOptions(vad_energy_threshold=9)
        )


def test_a_channel_in_an_option_file_is_never_the_other_one(tmp_path, synthetic_speech):
    save(tmp_path / "data/call.wav", np.column_stack([synthetic_speech, synthetic_speech[::-1]]))
    extracting = ["extract-mfcc", tmp_path / "data", tmp_path / "feats.h5"]

    def extracted(*options):
        svtool(*extracting, *options)
        return features(tmp_path / "feats.h5")["call"]

    def conf(value):
        return f"--config={write(tmp_path / 'mfcc.conf', f'--channel={value}')}"

    assert "Kaldi counts from 0" in refusal(*extracting, conf(1))
    assert_array_equal(extracted(conf(0)), extracted("--channel=1"))
    assert_array_equal(extracted(conf("B")), extracted("--channel=2"))


def test_a_rank_that_cannot_fit_is_refused_before_any_audio_is_decoded(
    trained, tmp_path, monkeypatch
):
    monkeypatch.setattr(TrainingData, "survey", lambda *_: pytest.fail("it read the audio"))
    training = ["train", trained / "train", tmp_path / "system.h5", "--rank=8192"]
    assert "--rank can be at most" in refusal(*training)
    monkeypatch.setattr(memory, "usable_bytes", lambda: 2**34)
    assert "GiB of memory" in refusal(*training, "--components=512")

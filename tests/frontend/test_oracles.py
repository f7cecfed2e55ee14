import kaldiio
import librosa
import numpy as np
import pytest
import soundfile

from svtool.frontend.features import Frontend
from svtool.frontend.options import FrontendOptions
from tests.support import CHECKOUT, features, process, require_program, svtool, write


@pytest.fixture
def data(tmp_path, speech):
    require_program("compute-mfcc-feats")
    for name, samples in {"long": speech, "short": speech[8000:20037]}.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, 16000)
    write(tmp_path / "wav.scp", "".join(f"{n} {tmp_path}/{n}.wav\n" for n in ("long", "short")))
    return tmp_path


def assert_same(ours, theirs, tolerance):
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], atol=tolerance)


@pytest.mark.parametrize("variances", ["false", "true"])
def test_the_kaldi_conf_gives_the_peers_features(data, variances):
    script = f"""set -eo pipefail
    compute-mfcc-feats --dither=0 --low-freq=20 --high-freq=7600 --num-mel-bins=30 --num-ceps=24 \
      --snip-edges=false scp:wav.scp ark:mfcc
    compute-vad --vad-energy-threshold=5.5 --vad-energy-mean-scale=0.5 ark:mfcc ark:vad
    add-deltas --delta-window=3 ark:mfcc ark:- |
      apply-cmvn-sliding --center=true --cmn-window=300 --norm-vars={variances} ark:- ark:- |
      select-voiced-frames ark:- ark:vad ark:feats"""
    process("bash", "-c", script, cwd=data)
    conf = CHECKOUT / "conf/mfcc-kaldi.conf"
    svtool("extract-mfcc", data, data / "ours.h5", "--config", conf, f"--norm-vars={variances}")
    assert_same(features(data / "ours.h5"), dict(kaldiio.load_ark(str(data / "feats"))), 5e-3)


@pytest.mark.parametrize(
    "given",
    [
        "--window-type=hamming --frame-length=40 --frame-shift=20 --use-energy=false",
        "--window-type=hanning --preemphasis-coefficient=0 --remove-dc-offset=false --cepstral-lifter=0",
        "--window-type=blackman --snip-edges=false --frame-length=32 --frame-shift=7",
        "--window-type=rectangular --low-freq=300 --frame-length=20 --frame-shift=30",
    ],
)
def test_options_mean_what_they_mean_in_kaldi(data, given):
    options = [*given.split(), "--num-mel-bins=23", "--num-ceps=13", "--high-freq=-200"]
    process("compute-mfcc-feats", "--dither=0", *options, "scp:wav.scp", "ark:mfcc", cwd=data)
    svtool(
        "extract-mfcc",
        data,
        data / "ours.h5",
        *options,
        "--delta-order=0",
        "--vad=none",
        "--cmn=none",
    )
    assert_same(features(data / "ours.h5"), dict(kaldiio.load_ark(str(data / "mfcc"))), 2e-2)


@pytest.mark.parametrize(
    "given",
    ["", "--use-energy=true", "--window-type=hamming --snip-edges=false --sample-frequency=16000"],
)
def test_fbank_is_kaldis(data, given):
    options = [*given.split(), "--num-mel-bins=80", "--high-freq=0"]
    process("compute-fbank-feats", "--dither=0", *options, "scp:wav.scp", "ark:fbank", cwd=data)
    static = "--delta-order=0", "--vad=none", "--cmn=none"
    svtool("extract-mfcc", data, data / "ours.h5", "--features=fbank", *options, *static)
    # Single-precision FFTs round a band that lies 80 dB under the loudest by about this much.
    assert_same(features(data / "ours.h5"), dict(kaldiio.load_ark(str(data / "fbank"))), 1e-2)


def test_the_librosa_bank_gives_librosas_mfccs(speech):
    samples = speech.astype(np.float32) / 32768
    plain = {
        "preemphasis_coefficient": 0,
        "remove_dc_offset": False,
        "use_energy": False,
        "cepstral_lifter": 0,
    }
    options = FrontendOptions(
        filter_bank="librosa",
        window_type="hamming",
        frame_length=32,
        num_mel_bins=40,
        num_ceps=20,
        low_freq=0,
        high_freq=0,
        delta_order=0,
        vad="none",
        cmn="none",
        **plain,
    )
    bands = librosa.feature.melspectrogram(
        y=samples,
        sr=16000,
        n_fft=512,
        hop_length=160,
        window=np.hamming(512),
        center=False,
        n_mels=40,
    )
    theirs = librosa.feature.mfcc(S=librosa.power_to_db(bands, top_db=None), n_mfcc=20).T
    np.testing.assert_allclose(Frontend(options)([samples]), theirs, atol=5e-3)


@pytest.mark.parametrize(
    "settings",
    [
        "--vad-energy-threshold=5.5 --vad-energy-mean-scale=0.5",  # both are svtool's defaults too
        "--vad-energy-threshold=12 --vad-energy-mean-scale=0.5",
        "--vad-energy-threshold=9 --vad-frames-context=3 --vad-proportion-threshold=0.2",
        "--vad-energy-threshold=10 --vad-frames-context=2",
    ],
)
def test_kaldis_own_option_files_give_its_voiced_frames(data, settings):
    write(
        data / "mfcc.conf",
        "--sample-frequency=16000.0\n--dither=0\n--low-freq=40 # the default is 20\n",
    )
    write(data / "vad.conf", settings.replace(" ", "\n"))
    script = """set -eo pipefail
    compute-mfcc-feats --config=mfcc.conf scp:wav.scp ark:mfcc
    compute-vad --config=vad.conf ark:mfcc ark:- | select-voiced-frames ark:mfcc ark:- ark:feats"""
    process("bash", "-c", script, cwd=data)
    configs = [
        f"--config={name}" for name in ("kaldi-defaults", data / "mfcc.conf", data / "vad.conf")
    ]
    svtool("extract-mfcc", data, data / "ours.h5", *configs, "--delta-order=0", "--cmn=none")
    assert_same(features(data / "ours.h5"), dict(kaldiio.load_ark(str(data / "feats"))), 2e-2)

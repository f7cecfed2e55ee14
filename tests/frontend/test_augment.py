import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from svtool.frontend import augment
from svtool.frontend.options import ChannelSettings
from svtool.frontend.telephone import CODECS, Telephone
from tests.support import dataset, features, refusal, save, svtool, write

RNG = np.random.default_rng(0)


def test_filtering_in_blocks_is_convolution():
    samples, response = RNG.normal(size=9000).astype("f4"), RNG.normal(size=300)
    blocks = augment._filtered(np.split(samples, [10, 10, 150, 5000]), response)
    assert_allclose(np.concatenate(list(blocks)), np.convolve(samples, response)[:9000], atol=1e-3)


@pytest.mark.parametrize("codec", CODECS, ids=lambda codec: codec.subtype)
def test_the_telephone_keeps_only_its_band(codec):
    heard = Telephone((300, 3400), 4, codec)(RNG.normal(size=32_000).astype("f4"), 16000)
    power = np.abs(np.fft.rfft(heard, 16000)) ** 2
    assert power[4200:].mean() < 1e-3 * power[500:3000].mean()


def test_copies_with_one_channel_share_its_filter_but_not_its_moment_of_noise():
    click = np.eye(1, 16000, dtype="f4")[0]

    def heard(name, channel, noise_chance):
        settings = ChannelSettings(noise_chance=noise_chance, telephone_chance=0)
        copy = augment.Copy(name, "", channel=channel)
        return np.concatenate(list(augment.Augmenter(16000, 0, settings=settings)([click], copy)))

    assert_array_equal(heard("a", "room", 0), heard("b", "room", 0))
    assert not np.allclose(heard("a", "room", 0), heard("a", "hall", 0), atol=1e-3)
    assert not np.array_equal(heard("a", "room", 1), heard("b", "room", 1))


def test_only_a_harsh_copy_goes_through_the_harsh_range():
    tone = np.sin(np.arange(16000, dtype="f4"))
    quiet = ChannelSettings(noise_chance=0, telephone_chance=0)
    noisy = ChannelSettings(noise_chance=1, telephone_chance=0)

    def heard(settings, harsh_settings, is_harsh):
        augmenter = augment.Augmenter(16000, 0, settings=settings, harsh_settings=harsh_settings)
        copy = augment.Copy("a", "", channel="room", is_harsh=is_harsh)
        return np.concatenate(list(augmenter([tone], copy)))

    assert_array_equal(heard(quiet, noisy, is_harsh=False), heard(quiet, quiet, is_harsh=False))
    assert_array_equal(heard(quiet, noisy, is_harsh=True), heard(noisy, quiet, is_harsh=False))
    assert not np.allclose(heard(quiet, noisy, True), heard(quiet, noisy, False), atol=1e-3)


def test_copies_know_their_source_and_other_speeds_are_other_speakers(trained, tmp_path):
    given = "extract-mfcc", trained / "eval", "--augment", 3, "--vad", "none"
    svtool(*given, tmp_path / "all.h5")
    assert dataset(tmp_path / "all.h5", "ids")[:4] == [
        "voice02-00",
        *(f"voice02-00#0{n}" for n in "123"),
    ]
    assert dataset(tmp_path / "all.h5", "speakers")[:4] == [
        "voice02",
        "voice02",
        "voice02#speed0.9",
        "voice02#speed1.1",
    ]
    assert dataset(tmp_path / "all.h5", "sources")[:4] == ["voice02-00"] * 4
    assert_allclose(
        dataset(tmp_path / "all.h5", "durations")[:4], 4 / np.array([1, 1, 0.9, 1.1]), atol=0.03
    )

    one = write(tmp_path / "one", "voice05-01\n")
    svtool(*given, tmp_path / "alone.h5", "--subset", one)
    svtool(*given, tmp_path / "reseeded.h5", "--subset", one, "--seed", 1)
    svtool("merge", tmp_path / "all.h5", tmp_path / "narrowed.h5", "--subset", one)
    assert_array_equal(
        dataset(tmp_path / "alone.h5", "frames"), dataset(tmp_path / "narrowed.h5", "frames")
    )
    assert not np.allclose(
        *(features(tmp_path / name)["voice05-01#01"] for name in ("alone.h5", "reseeded.h5"))
    )


def test_the_users_noises_and_rooms_are_used(trained, tmp_path):
    tone, echo = (
        np.sin(2 * np.pi * 3000 * np.arange(16000) / 16000).astype("f4"),
        np.eye(1, 4001, 4000)[0] + np.eye(1, 4001)[0],
    )
    click = np.eye(1, 16000, dtype="f4")[0]
    heard = [
        np.concatenate(
            list(
                augment.Augmenter(16000, 0, [tone], [echo])(
                    [click], augment.Copy(str(n), "", channel=str(n))
                )
            )
        )
        for n in range(12)
    ]
    assert sum(np.abs(np.fft.rfft(x)).argmax() == 3000 for x in heard) > 4
    assert sum(abs(x[4000] / x[0] - 1) < 0.01 for x in heard) > 2

    save(tmp_path / "noises/tone.wav", tone / 2, 44100)
    given = "extract-mfcc", trained / "eval", "--augment", 1
    svtool(*given, tmp_path / "own.h5", "--noise-folder", tmp_path / "noises")
    svtool(*given, tmp_path / "synthetic.h5")
    assert not np.array_equal(
        dataset(tmp_path / "own.h5", "frames"), dataset(tmp_path / "synthetic.h5", "frames")
    )
    write(tmp_path / "nothing/notes.txt", "")
    assert "holds no audio" in refusal(
        *given, tmp_path / "x.h5", "--rir-folder", tmp_path / "nothing"
    )


@pytest.mark.parametrize("codec", CODECS, ids=lambda codec: codec.subtype)
def test_a_short_call_keeps_its_length_whatever_that_is(codec):
    samples = np.random.default_rng(0).normal(size=1400).astype("f4")
    line = Telephone((300, 3400), 4, codec)
    assert all(len(line(samples[:n], 8000)) == n for n in range(800, 1400, 11))

"""Damaged, foreign and hostile files; and the layout that released files have."""

import contextlib
import io
import shutil

import h5py
import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from svtool.archives import kaldi
from svtool.archives.hdf5 import Header
from svtool.archives.reader import open_archive
from svtool.archives.utterances import Utterances
from svtool.archives.writer import writing_archive
from svtool.compute import memory
from svtool.corpus import audio
from svtool.errors import SvtoolError
from tests.support import attempt, dataset, refusal, write

REUSING = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
DAMAGE = st.lists(
    st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), min_size=1, max_size=4
)


def damaged(content, changes, reach=None):
    content = bytearray(content)
    for where, value in changes:
        content[int(where * min(len(content), reach or len(content)))] = value
    return bytes(content)


def replacing_means(how):
    def change(file, other):
        del file["means"]
        how(file, str(other))

    return change


def virtual(file, other):
    layout = h5py.VirtualLayout((8, 10), float)
    layout[:] = h5py.VirtualSource(other, "means", (8, 10))
    file.create_virtual_dataset("means", layout)


CHANGES = {
    "link": replacing_means(lambda f, other: f.update(means=h5py.ExternalLink(other, "means"))),
    "another file": replacing_means(virtual),
    "needs another file": replacing_means(
        lambda f, other: f.create_dataset("means", (8, 10), float, external=[(other, 0, 640)])
    ),
    "claims more data": replacing_means(
        lambda f, _: f.create_dataset("means", (10**9, 10**3), float, chunks=(1, 10))
    ),
    "not finite": replacing_means(
        lambda f, _: f.create_dataset("means", data=np.full((8, 10), np.nan))
    ),
    "damaged or incomplete": replacing_means(lambda f, _: None),
    "do not fit": replacing_means(lambda f, _: f.create_dataset("means", data=np.ones((7, 10)))),
    "Upgrade svtool": lambda f, _: f.attrs.update(format_version=2),
    "not svtool's": lambda f, _: f.attrs.clear(),
    "kind 'os:system'": lambda f, _: f.attrs.update(kind="os:system"),
}


@pytest.mark.parametrize("named", CHANGES)
def test_a_foreign_or_hostile_model_is_refused(trained, tmp_path, named):
    path = shutil.copy(trained / "ubm.h5", tmp_path / "ubm.h5")
    with h5py.File(path, "r+") as file:
        CHANGES[named](file, trained / "ubm.h5")
    message = refusal("extract-vectors", path, trained / "eval.h5", tmp_path / "out.h5")
    assert named in message and str(path) in message


@pytest.mark.parametrize("name", ["tvm.h5", "eval.stats.h5"])
def test_a_file_cut_short_is_named(trained, tmp_path, name):
    cut = write(tmp_path / name, (trained / name).read_bytes()[:-100])
    assert "damaged or incomplete" in refusal("info", cut)


@pytest.mark.parametrize("victim", [0, 1])
@REUSING
@given(DAMAGE)
def test_damage_gives_our_own_error_or_the_right_scores(trained, tmp_path, victim, changes):
    inputs = [trained / "eval.ivector.h5", trained / "plda.h5"]
    inputs[victim] = write(
        tmp_path / "damaged.h5", damaged(inputs[victim].read_bytes(), changes, reach=12_000)
    )
    status, _, error = attempt(
        "score", inputs[0], trained / "eval/trials", tmp_path / "scores", "--model", inputs[1]
    )
    if status:
        assert error.startswith("Error: ") and "damaged.h5" in error
    else:
        assert (tmp_path / "scores").read_text() == (trained / "scores").read_text()


@pytest.mark.parametrize("container", ["WAV", "NIST", "FLAC"])
@REUSING
@given(DAMAGE)
def test_a_damaged_audio_header_gives_samples_or_our_own_error(
    tmp_path, monkeypatch, container, changes
):
    monkeypatch.setenv("PATH", "")  # ffmpeg is not ours to test, and is slow to start
    soundfile.write(encoded := io.BytesIO(), np.sin(np.arange(2000)) / 2, 16000, format=container)
    place = audio.Audio(
        str(
            write(
                tmp_path / "audio",
                damaged(encoded.getvalue(), changes, 200 if container == "NIST" else 50),
            )
        )
    )
    with contextlib.suppress(SvtoolError), audio.open_recording(place) as sound:
        assert all(np.isfinite(block).all() for block in audio.read_blocks(sound, place, 16000))


NAMES = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6)


@REUSING
@given(st.dictionaries(NAMES, st.integers(1, 5), min_size=1, max_size=6), DAMAGE)
def test_archives_read_back_equal_and_a_damaged_ark_gives_our_own_error(tmp_path, lengths, changes):
    frames = {
        name: np.random.default_rng(n).normal(size=(n, 3)).astype("f4")
        for name, n in lengths.items()
    }
    with writing_archive(tmp_path / "a.h5", Header("features")) as writer:
        for name, own in frames.items():
            writer.append(
                Utterances.of_rows([(name, name[::-1], 1.5, name, "")]),
                np.array([len(own)]),
                frames=own,
            )
    archive = open_archive(tmp_path / "a.h5")
    assert archive.utterances.speakers.tolist() == [name[::-1] for name in sorted(frames)]
    kaldi.write_ark(tmp_path / "a.ark", frames.items(), None)
    for found in (
        dict(zip(archive.utterances.ids, archive.frames(), strict=True)),
        dict(kaldi.read_ark(tmp_path / "a.ark")),
    ):
        assert found.keys() == frames.keys() and all(
            np.array_equal(found[n], frames[n]) for n in frames
        )
    with contextlib.suppress(SvtoolError):
        ark = write(tmp_path / "a.ark", damaged((tmp_path / "a.ark").read_bytes(), changes))
        assert all(np.isfinite(values).all() for _, values in kaldi.read_ark(ark))


def test_another_program_can_write_vectors(trained, tmp_path):
    with h5py.File(tmp_path / "mine.h5", "w") as file:
        file.attrs.update(kind="vectors", format_version=1)
        file.update(ids=["b", "a"], speakers=["", ""], vectors=[[3.0, 4], [1, 0]])
    assert (
        attempt(
            "score", tmp_path / "mine.h5", write(tmp_path / "trials", "a b"), tmp_path / "s.h5"
        )[0]
        == 0
    )
    assert_array_equal(dataset(tmp_path / "s.h5", "scores"), [0.6])


def test_a_size_that_cannot_fit_is_refused_with_its_estimate(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "usable_bytes", lambda: 10**5)
    message = refusal(
        "train-tvm", trained / "ubm.h5", trained / "train.h5", tmp_path / "tvm.h5", "--rank", 80
    )
    assert "GiB of memory" in message and "Lower --rank" in message

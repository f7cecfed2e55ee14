"""Damaged, foreign and hostile files give our own errors; sound ones read back as written."""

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
from svtool.archives.header import FORMAT_VERSION, Header
from svtool.archives.reader import open_archive
from svtool.archives.utterances import UtteranceRow, Utterances
from svtool.archives.writer import writing_archive
from svtool.compute import memory
from svtool.corpus import audio
from svtool.errors import SvtoolError
from tests.support import attempt, dataset, refusal, svtool, write

REUSING_FIXTURES = settings(
    suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60
)
# A few changes to a file: where, as a fraction of its length, and the byte to put there.
DAMAGE = st.lists(
    st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), min_size=1, max_size=4
)
MEANS_SHAPE = (8, 10)  # of the `trained` UBM


def damaged(content, changes, reach=None):
    """The content with DAMAGE done to it, or only to its first `reach` bytes."""
    content = bytearray(content)
    length = min(len(content), reach or len(content))
    for fraction, byte in changes:
        content[int(fraction * length)] = byte
    return bytes(content)


def refusal_of_model(model, trained):
    message = refusal("extract-vectors", model, trained / "eval.h5", model.with_name("out.h5"))
    assert str(model) in message
    return message


@pytest.fixture
def ubm_copy(trained, tmp_path):
    return shutil.copy(trained / "ubm.h5", tmp_path / "ubm.h5")


def linked_means(file, other_file):
    file["means"] = h5py.ExternalLink(other_file, "means")


def virtual_means(file, other_file):
    layout = h5py.VirtualLayout(MEANS_SHAPE, float)
    layout[:] = h5py.VirtualSource(other_file, "means", MEANS_SHAPE)
    file.create_virtual_dataset("means", layout)


def external_means(file, other_file):
    size = np.zeros(MEANS_SHAPE).nbytes
    file.create_dataset("means", MEANS_SHAPE, float, external=[(other_file, 0, size)])


def huge_means(file, _):
    file.create_dataset("means", (10**9, 10**3), float, chunks=(1, 10))


def nan_means(file, _):
    file["means"] = np.full(MEANS_SHAPE, np.nan)


def no_means(file, _):
    pass


def too_few_means(file, _):
    file["means"] = np.ones(MEANS_SHAPE)[1:]


@pytest.mark.parametrize(
    ("add_means", "words"),
    [
        (linked_means, "is a link"),
        (virtual_means, "needs another file"),
        (external_means, "needs another file"),
        (huge_means, "claims more data"),
        (nan_means, "not finite"),
        (no_means, "damaged or incomplete"),
        (too_few_means, "do not fit"),
    ],
)
def test_a_model_with_a_hostile_or_broken_array_is_refused(trained, ubm_copy, add_means, words):
    with h5py.File(ubm_copy, "r+") as file:
        del file["means"]
        add_means(file, str(trained / "ubm.h5"))
    assert words in refusal_of_model(ubm_copy, trained)


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ({"kind": "ubm", "format_version": FORMAT_VERSION + 1}, "Upgrade svtool"),
        ({"kind": "os:system", "format_version": FORMAT_VERSION}, "kind 'os:system'"),
        ({}, "not svtool's"),
    ],
)
def test_a_model_with_a_foreign_header_is_refused(trained, ubm_copy, attributes, words):
    with h5py.File(ubm_copy, "r+") as file:
        file.attrs.clear()
        file.attrs.update(attributes)
    assert words in refusal_of_model(ubm_copy, trained)


@pytest.mark.parametrize("name", ["tvm.h5", "eval.stats.h5"])
def test_a_file_cut_short_is_named(trained, tmp_path, name):
    cut = write(tmp_path / name, (trained / name).read_bytes()[:-100])
    assert "damaged or incomplete" in refusal("info", cut)


def test_a_header_that_is_not_utf8_is_named(trained, tmp_path):
    content = (trained / "plda.h5").read_bytes().replace(b'"dimension"', b'"dim\xadnsion"')
    assert "damaged or incomplete" in refusal("info", write(tmp_path / "plda.h5", content))


@pytest.mark.parametrize("victim", ["vectors", "model"])
@REUSING_FIXTURES
@given(DAMAGE)
def test_damage_gives_our_own_error_or_the_right_scores(trained, tmp_path, victim, changes):
    inputs = {"vectors": trained / "eval.ivector.h5", "model": trained / "plda.h5"}
    content = damaged(inputs[victim].read_bytes(), changes, reach=12_000)
    inputs[victim] = write(tmp_path / "damaged.h5", content)
    output = tmp_path / "scores"
    status, _, error = attempt(
        "score", inputs["vectors"], trained / "eval/trials", output, "--model", inputs["model"]
    )
    if status:
        assert error.startswith("Error: ") and "damaged.h5" in error
    else:
        assert output.read_text() == (trained / "scores").read_text()


@pytest.mark.parametrize("container", ["WAV", "NIST", "FLAC"])
@REUSING_FIXTURES
@given(DAMAGE)
def test_a_damaged_audio_header_gives_samples_or_our_own_error(tmp_path, container, changes):
    encoded = io.BytesIO()
    soundfile.write(encoded, np.sin(np.arange(2000)) / 2, 16000, format=container)
    header_bytes = 200 if container == "NIST" else 50
    path = write(tmp_path / "audio", damaged(encoded.getvalue(), changes, header_bytes))
    location = audio.Audio(str(path))
    with contextlib.suppress(SvtoolError), audio.open_recording(location) as sound:
        assert all(np.isfinite(block).all() for block in audio.read_blocks(sound, location, 16000))


IDS = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6)
FRAME_COUNTS = st.dictionaries(IDS, st.integers(1, 5), min_size=1, max_size=6)


def random_features(frame_counts):
    rng = np.random.default_rng(0)
    return {name: rng.normal(size=(count, 3)).astype("f4") for name, count in frame_counts.items()}


def assert_same_features(actual, expected):
    assert actual.keys() == expected.keys()
    for name, frames in expected.items():
        assert_array_equal(actual[name], frames)


@REUSING_FIXTURES
@given(FRAME_COUNTS)
def test_an_archive_reads_back_equal_and_in_order_of_id(tmp_path, frame_counts):
    features = random_features(frame_counts)
    with writing_archive(tmp_path / "a.h5", Header("features")) as writer:
        for name, frames in features.items():
            row = UtteranceRow(name, name[::-1], duration=1.5, source=name, source_speaker="")
            writer.append(Utterances.of_rows([row]), np.array([len(frames)]), frames=frames)
    archive = open_archive(tmp_path / "a.h5")
    assert archive.utterances.speakers.tolist() == [name[::-1] for name in sorted(features)]
    assert_same_features(dict(zip(archive.utterances.ids, archive.frames(), strict=True)), features)


@REUSING_FIXTURES
@given(FRAME_COUNTS, DAMAGE)
def test_an_ark_reads_back_equal_and_damage_gives_our_own_error(tmp_path, frame_counts, changes):
    features = random_features(frame_counts)
    ark = tmp_path / "a.ark"
    ark.unlink(missing_ok=True)
    kaldi.write_ark(ark, features.items(), None, is_private=False)
    assert_same_features(dict(kaldi.read_ark(ark)), features)
    write(ark, damaged(ark.read_bytes(), changes))
    with contextlib.suppress(SvtoolError):
        assert all(np.isfinite(values).all() for _, values in kaldi.read_ark(ark))


def test_another_program_can_write_vectors(tmp_path):
    with h5py.File(tmp_path / "vectors.h5", "w") as file:
        file.attrs.update(kind="vectors", format_version=1)
        file.update(ids=["b", "a"], speakers=["", ""], vectors=[[3.0, 4], [1, 0]])
    trials = write(tmp_path / "trials", "a b")
    svtool("score", tmp_path / "vectors.h5", trials, tmp_path / "scores.h5")
    assert_array_equal(dataset(tmp_path / "scores.h5", "scores"), [0.6])


def test_a_size_that_cannot_fit_is_refused_with_its_estimate(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "usable_bytes", lambda: 10**5)
    message = refusal(
        "train-tvm", trained / "ubm.h5", trained / "train.h5", tmp_path / "tvm.h5", "--rank", 80
    )
    assert "GiB of memory" in message and "Lower --rank" in message

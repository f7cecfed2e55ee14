"""A flipped bit or a zeroed block gives the same result or a refusal, and never a hang."""

import random
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import fields, is_dataclass
from pathlib import Path

import h5py
import numpy as np
import pytest

from svtool.archives import hdf5
from svtool.archives.header import fingerprint
from svtool.archives.model_kinds import ANY_MODEL
from svtool.archives.models import load_model
from svtool.archives.reader import open_archive
from svtool.archives.scores import read_scores
from svtool.errors import SvtoolError
from svtool.models.gmm import Gmm
from svtool.pipeline.options import Training
from svtool.pipeline.workspace import workspace
from tests.support import SVTOOL, process, refusal, svtool, write

RELEASED = Path(__file__).with_name("released")
NEWEST = max(RELEASED.iterdir(), key=lambda folder: int(folder.name))
BLOCK_BYTES = 4096


def plain(value):
    """Anything that was read, in a form that can be compared."""
    if is_dataclass(value):
        return [plain(getattr(value, spec.name)) for spec in fields(value)]
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return fingerprint(value) if isinstance(value, np.ndarray) else value


def whole_archive(path):
    archive = open_archive(path)
    return archive.header, archive.utterances, archive.skipped, archive.read(*archive.shapes)


def whole_model(path):
    file = load_model(path, ANY_MODEL)
    return file.header, file.model


READERS = {
    "feats.h5": whole_archive,
    "stats.h5": whole_archive,
    "vectors.h5": whole_archive,
    "gallery.h5": whole_archive,
    "scores.h5": read_scores,
    "plda.h5": whole_model,
    "svm.h5": whole_model,
    "system.h5": whole_model,
}


def flipped(content, position, bit):
    return content[:position] + bytes([content[position] ^ 1 << bit]) + content[position + 1 :]


def damages(content, rng, flips):
    """Copies with one bit flipped, anywhere or in a heap of text, and with one block zeroed."""
    in_use = np.flatnonzero(np.frombuffer(content, np.uint8)).tolist()  # most of a chunk is spare
    heap = content.index(b"GCOL")
    for position in rng.sample(in_use, flips) + rng.sample(range(heap, heap + 600), flips // 3):
        yield flipped(content, position, rng.randrange(8))
    for position in rng.sample(in_use, 10):
        start = position // BLOCK_BYTES * BLOCK_BYTES
        yield (content[:start] + bytes(BLOCK_BYTES) + content[start + BLOCK_BYTES :])[
            : len(content)
        ]


@pytest.mark.timeout(200, method="thread")  # a signal could not stop HDF5
@pytest.mark.parametrize("name", READERS)
def test_damage_changes_nothing_that_is_read_or_is_refused(tmp_path, name):
    read, content = READERS[name], (NEWEST / name).read_bytes()
    expected = plain(read(NEWEST / name))
    refusals = 0
    for damaged in damages(content, random.Random(name), flips=60 if name == "system.h5" else 240):
        try:
            assert plain(read(write(tmp_path / name, damaged))) == expected
        except SvtoolError as error:
            assert name in str(error)
            refusals += 1
    assert refusals > 30


def test_a_flip_in_a_models_options_is_refused(tmp_path):
    content = (NEWEST / "system.h5").read_bytes()
    damaged = content.replace(b'"frame_shift": 10.0', b'"frame_shift": 11.0', 1)
    assert damaged != content
    with pytest.raises(SvtoolError, match="fail their checksum"):
        whole_model(write(tmp_path / "system.h5", damaged))


@pytest.mark.timeout(100, method="thread")
def test_no_flip_in_the_heap_of_a_format_1_file_hangs(tmp_path):
    content = (RELEASED / "1/ubm.h5").read_bytes()
    heap, refusals = content.index(b"GCOL"), 0
    for position in range(heap, heap + 160):
        for bit in (0, 3, 4, 7):
            refusals += not hdf5.header_if_any(
                write(tmp_path / "ubm.h5", flipped(content, position, bit))
            )
    assert refusals > 100


def test_a_damaged_checkpoint_is_discarded(tmp_path):
    model = Gmm(np.ones(1), np.zeros((1, 2)), np.ones((1, 2)))
    with workspace(tmp_path / "ubm.h5", Training(), []) as work:
        work.keep("UBM", 3, model)
        assert work.restore("UBM")[0] == 3
        (checkpoint,) = work.folder.glob("*.h5")
        write(checkpoint, checkpoint.read_bytes()[:2000])
        assert work.restore("UBM") is None
        work.keep("UBM", 1, model)
        assert work.restore("UBM")[0] == 1


@pytest.mark.parametrize("error", [TypeError, AttributeError])
def test_a_fault_of_our_own_is_not_called_damage(error):
    with pytest.raises(error, match="our fault"), hdf5.reading(NEWEST / "ubm.h5"):
        raise error("our fault")


def test_a_file_that_h5py_has_open_is_read(trained):
    with h5py.File(trained / "eval.h5") as file:
        assert len(open_archive(trained / "eval.h5").frames()) == len(file["ids"])


def test_a_file_that_is_open_for_writing_is_not_called_damaged(trained, tmp_path):
    path = shutil.copy(trained / "ubm.h5", tmp_path)
    with h5py.File(path, "r+"):
        assert "damaged" not in process(*SVTOOL, "info", path, check=False).stderr


def test_foreign_ids_that_are_not_text_are_named(tmp_path):
    with h5py.File(tmp_path / "vectors.h5", "w") as file:
        file.attrs.update(kind="vectors", format_version=1)
        file.update(ids=[1, 2], speakers=["", ""], vectors=np.eye(2))
    assert "'ids' is not a list of text" in refusal("info", tmp_path / "vectors.h5")


def test_a_tvm_of_another_program_in_double_precision_is_used(trained, tmp_path):
    model = shutil.copy(trained / "tvm.h5", tmp_path)
    with h5py.File(model, "r+") as file:
        loadings = file["subspace"].pop("loadings")[()]
        file["subspace/loadings"] = loadings.astype(np.float64)
    training = ["train-tvm", trained / "ubm.h5", trained / "train.h5", "--rank=12", "--iters=1"]
    svtool(*training, tmp_path / "double.h5", "--init", model)
    svtool(*training, tmp_path / "single.h5", "--init", trained / "tvm.h5")
    assert plain(whole_model(tmp_path / "double.h5")[1]) == plain(
        whole_model(tmp_path / "single.h5")[1]
    )


def test_ctrl_c_ends_a_command_whose_threads_are_stuck(tmp_path):
    """The commands ignore the signal, so the clean-up would wait for them."""
    stuck = f"trap '' INT; touch {tmp_path}/started; sleep 20"
    write(tmp_path / "data/wav.scp", f"a {stuck} |\nb {stuck}; true |\n")
    program = "import svtool.cli.main as m; m.CLEAN_UP_SECONDS = 1; m.main()"
    arguments = [
        "extract-mfcc",
        tmp_path / "data",
        tmp_path / "feats.h5",
        "--allow-commands",
        "--jobs=2",
    ]
    handled = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen([sys.executable, "-c", program, *arguments], **handled) as command:
        while not (tmp_path / "started").exists():
            assert command.poll() is None
            time.sleep(0.05)
        command.send_signal(signal.SIGINT)
    assert command.returncode == -signal.SIGALRM
    assert not (tmp_path / "feats.h5").exists()

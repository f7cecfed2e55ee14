"""A command replaces only an earlier output of its own kind, and deletes nothing that it did not make."""

import os
import random
import shutil
import stat
import subprocess
from pathlib import Path

import numpy as np
import pytest

from svtool.pipeline.options import Training
from svtool.pipeline.workspace import workspace
from tests.support import SVTOOL, attempt, dataset, one_step, process, refusal, svtool, write
from tests.writers import WRITERS, arguments_of, make_inputs

# Commands whose outputs are of one kind. `merge` may take any features for a part, and so is apart.
SAME_KIND = [
    {"train", "adapt"},
    {"train-plda", "adapt-plda"},
    {"score", "calibrate"},
    {"extract-mfcc", "merge"},
]
FOLDER_WRITERS = {name for name, (_, written) in WRITERS.items() if "/" in written}


def contents(path):
    """All the bytes of a file or a folder."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return {file: file.read_bytes() for file in files if file.is_file()}


@pytest.fixture(scope="module")
def existing(trained, system, tmp_path_factory):
    """A folder with every command's output, and with files of a user's own, by name."""
    folder = tmp_path_factory.mktemp("existing")
    files = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        make_inputs(trained)
        for name in WRITERS:
            arguments, output = arguments_of(name, trained)
            svtool(name, *arguments, f"{name}/{output}")
            files[name] = folder / name / output
    rng = random.Random(0)
    own = {
        "notes": "Call Ann on Monday.\nThen write the report.\n",
        "labels as digits": "a b 1\na c 0\n",
        "reference turns": "SPEAKER a 1 0.000 2.000 <NA> <NA> speaker1 <NA> <NA>\n",
        "labels first": "1 a b\n0 a c\n",
        "utt2spk": (trained / "eval/utt2spk").read_text(),
        "spk2utt": (trained / "eval/spk2utt").read_text(),
        "wav.scp": (trained / "eval/wav.scp").read_text(),
        "recording": (trained / "wav/voice02-00.wav").read_bytes(),
        "random bytes": rng.randbytes(3000),
        "photograph": b"\x89PNG\r\n\x1a\n" + rng.randbytes(300),
        "page": "<!DOCTYPE html>\n<title>Mine</title>\n",
        "damaged model": (trained / "ubm.h5").read_bytes()[:1000],
    }
    files |= {name: write(folder / "own" / name, content) for name, content in own.items()}
    files["own data directory"] = shutil.copytree(trained / "eval", folder / "own/data")
    return folder, files


@pytest.mark.parametrize("name", WRITERS)
def test_every_command_leaves_every_other_kind_untouched(
    trained, existing, tmp_path, monkeypatch, name
):
    folder, files = existing
    monkeypatch.chdir(folder)
    arguments, output_name = arguments_of(name, trained)
    own_kind = next((kind for kind in SAME_KIND if name in kind), {name})
    for other in sorted(files.keys() - own_kind):
        output = tmp_path / other / output_name
        output.parent.mkdir()
        (shutil.copytree if files[other].is_dir() else shutil.copy)(files[other], output)
        before = contents(output)
        status, _, error = attempt(name, *arguments, output)
        if name in FOLDER_WRITERS and output.is_dir() and not status:  # it found room beside them
            before.pop(output / ".svtool-made", None)
            assert before.items() <= contents(output).items(), other
        else:
            assert status and contents(output) == before, other
            assert "--force" in error or "folder" in error, other
            assert [path.name for path in output.parent.iterdir()] == [output_name], other


@pytest.mark.parametrize("name", WRITERS)
def test_every_command_replaces_its_own_earlier_output(
    trained, existing, tmp_path, monkeypatch, name
):
    folder, _ = existing
    monkeypatch.chdir(folder)
    arguments, output = arguments_of(name, trained)
    shutil.copytree(folder / name, tmp_path / "copy")
    assert attempt(name, *arguments, tmp_path / "copy" / output)[0] == 0


def test_a_forgotten_output_destroys_no_input(trained, tmp_path):
    for name in ("train.h5", "eval.h5", "eval.ivector.h5"):
        shutil.copy(trained / name, tmp_path)
    for number in (1, 2, 3):
        svtool(
            "subset-data",
            trained / "eval",
            tmp_path / f"d{number}",
            "--speakers=2",
            "--seed",
            number,
        )
    svtool("combine-data", tmp_path / "d1", tmp_path / "d2", tmp_path / "both")
    before = contents(tmp_path)
    for words in (
        "merge train.h5 eval.h5",
        "combine-data d1 d2",
        "combine-data d1 both",
        "combine-data d1 d2 d3",
    ):
        command, *paths = words.split()
        assert "--force" in refusal(command, *(tmp_path / path for path in paths))
    vectors = trained / "eval.ivector.h5"
    assert "--force" in refusal("join-vectors", vectors, vectors, tmp_path / "eval.ivector.h5")
    assert contents(tmp_path) == before


def test_a_users_lists_are_neither_replaced_nor_deleted_nor_hidden(trained, tmp_path):
    mine = write(tmp_path / "data/train/spk2gender", "ann f\n")
    assert "--force" in refusal("make-voices", tmp_path / "data", "--speakers=6")
    assert contents(tmp_path) == {mine: b"ann f\n"}

    write(tmp_path / "voices/ann/1.wav", "RIFF")
    assert "folder of recordings" in refusal("subset-data", trained / "eval", tmp_path / "voices")

    subsetting = ["subset-data", trained / "eval", tmp_path / "subset"]
    svtool(*subsetting, "--speakers=2")
    notes = write(tmp_path / "subset/notes", "mine")
    svtool(*subsetting, "--speakers=3")
    edited = write(tmp_path / "subset/utt2session", "voice02-00 monday\n")
    assert "has been edited" in refusal(*subsetting, "--speakers=4")
    assert edited.read_text() == "voice02-00 monday\n"
    svtool(*subsetting, "--speakers=4", "--force")
    assert "monday" not in edited.read_text() and notes.exists()


def test_what_a_command_made_and_no_longer_needs_is_removed(tmp_path):
    for speakers in (7, 6):
        svtool("make-voices", tmp_path, "--speakers", speakers, "--utterances=4", "--seconds=0.5")
    assert len(list((tmp_path / "wav").iterdir())) == 6 * 4


@pytest.mark.parametrize(("target", "side_file"), [("x.scp", "x.ark"), ("x.npy", "x.ids")])
def test_a_side_file_is_guarded_too(trained, tmp_path, target, side_file):
    svtool("convert", trained / "train.ivector.h5", tmp_path / "theirs.ark")
    (tmp_path / "theirs.ark").rename(tmp_path / side_file)
    before = contents(tmp_path)
    assert side_file in refusal("convert", trained / "eval.ivector.h5", tmp_path / target)
    assert contents(tmp_path) == before


def test_a_file_that_the_shell_appends_to_keeps_what_it_held(trained, tmp_path):
    everything = Path(shutil.copy(trained / "scores", tmp_path / "all.txt"))
    (tmp_path / "link").symlink_to("/dev/stdout")
    for output in ("/dev/stdout", "/dev/fd/1", tmp_path / "link"):
        with everything.open("a") as appending:
            command = [
                *SVTOOL,
                "score",
                trained / "eval.ivector.h5",
                trained / "eval/trials",
                output,
            ]
            assert subprocess.run(command, stdout=appending, stderr=subprocess.PIPE).returncode
    assert everything.read_bytes() == (trained / "scores").read_bytes()


def run_step(work, *words, flags=()):
    return process(*one_step(work, *words), *flags, check=False)


def test_a_step_leaves_a_users_folder_of_archives(trained, tmp_path):
    for shard in (1, 2):
        svtool(
            "extract-mfcc",
            trained / "eval",
            tmp_path / f"feats/part-{shard}.h5",
            f"--shard={shard}/2",
        )
    before = contents(tmp_path / "feats")
    assert (
        "--force" in run_step(tmp_path, "extract-mfcc", trained / "eval", tmp_path / "feats").stderr
    )
    failing = ["extract-mfcc", trained / "eval", tmp_path / "feats", "--subset", tmp_path / "none"]
    assert run_step(tmp_path, *failing, flags=["--force"]).returncode
    assert contents(tmp_path / "feats") == before
    run_step(tmp_path, "extract-mfcc", trained / "eval", tmp_path / "feats", flags=["--force"])
    assert len(dataset(tmp_path / "feats", "ids")) == 48


def test_a_step_leaves_imported_features(trained, tmp_path):
    svtool("convert", trained / "eval.h5", tmp_path / "feats.ark")
    svtool("convert", tmp_path / "feats.ark", tmp_path / "feats.h5")
    before = contents(tmp_path / "feats.h5")
    assert (
        "--force"
        in run_step(tmp_path, "extract-mfcc", trained / "eval", tmp_path / "feats.h5").stderr
    )
    assert contents(tmp_path / "feats.h5") == before


@pytest.mark.parametrize("stamp", ["", "{", "[]", '{"key": 1}'])
def test_a_damaged_stamp_redoes_its_step(trained, tmp_path, stamp):
    step = ["train-ubm", trained / "eval.h5", tmp_path / "ubm.h5", "--components=2"]
    run_step(tmp_path, *step)
    write(tmp_path / ".ubm.h5.stamp", stamp)
    rerun = run_step(tmp_path, *step)
    assert rerun.returncode == 0 and "is current" not in rerun.stderr


def test_a_second_trainer_is_refused_and_the_first_keeps_its_private_folder(trained, tmp_path):
    with workspace(tmp_path / "ubm.h5", Training(), []) as first:
        kept = write(first.folder / "checkpoint", "hours of work")
        assert "Another run" in refusal("train-ubm", trained / "eval.h5", tmp_path / "ubm.h5")
        assert kept.exists()
        assert stat.S_IMODE(first.folder.parent.stat().st_mode) == 0o700
    assert not list(tmp_path.iterdir())


def test_voiceprints_are_for_their_owner_alone_until_the_owner_shares_them(
    trained, system, tmp_path
):
    def mode(name):
        return stat.S_IMODE((tmp_path / name).stat().st_mode)

    earlier_mask = os.umask(0o022)
    try:
        enrolling = ["enrol", system, trained / "wav/voice02-00.wav", tmp_path / "gallery.h5"]
        write(tmp_path / "gallery.h5", "")
        svtool(*enrolling, "--speaker=a")
        svtool("extract-vectors", trained / "tvm.h5", trained / "eval.h5", tmp_path / "vectors.h5")
        svtool("convert", tmp_path / "vectors.h5", tmp_path / "vectors.npz")
        svtool("train-ubm", trained / "eval.h5", tmp_path / "ubm.h5", "--components=2")
    finally:
        os.umask(earlier_mask)
    assert [mode(name) for name in ("gallery.h5", "vectors.h5", "vectors.npz")] == [0o600] * 3
    assert mode("ubm.h5") == 0o644
    (tmp_path / "gallery.h5").chmod(0o640)
    svtool(*enrolling, "--speaker=b")
    assert mode("gallery.h5") == 0o640


def test_a_name_is_one_speaker_however_its_accent_is_coded(trained, system, tmp_path):
    gallery = tmp_path / "gallery.h5"
    svtool("enrol", system, trained / "wav/voice02-00.wav", gallery, "--speaker", "Jos\u00e9")
    write(tmp_path / "data/Jose\u0301/1.wav", (trained / "wav/voice02-01.wav").read_bytes())
    (speaker,) = svtool("enrol", system, tmp_path / "data", gallery, "--json")["speakers"]
    assert speaker["recordings"] == 2
    assert svtool("enrol", system, gallery, "--remove", "Jose\u0301", "--json")["speakers"] == []


def test_a_large_gallery_is_counted_after_a_change_and_listed_when_asked(trained, system, tmp_path):
    recordings = sorted((trained / "wav").iterdir())[:60]
    write(tmp_path / "wav.scp", "".join(f"{path.stem} {path}\n" for path in recordings))
    write(tmp_path / "utt2spk", "".join(f"{path.stem} s-{path.stem}\n" for path in recordings))
    svtool("enrol", system, tmp_path, tmp_path / "gallery.h5")
    printed = svtool("enrol", system, recordings[0], tmp_path / "gallery.h5", "--speaker=new")
    assert printed.split() == ["enrolled", "new", "speakers", "61"]
    assert svtool("enrol", system, tmp_path / "gallery.h5").count("s-voice") == 60


def test_a_name_stays_text_in_a_spreadsheet_and_comes_back_as_it_was(tmp_path):
    write(tmp_path / "result.json", '{"eer": 0.1, "min_dcf": -0.5}')
    write(tmp_path / "index", "=1+1 @set result.json\n'=2 -x result.json\n")
    svtool("tabulate", tmp_path / "index", tmp_path / "results.tsv")
    names = np.loadtxt(tmp_path / "results.tsv", str, delimiter="\t", usecols=(0, 1))
    assert not {name[0] for name in names.ravel()} & set("=+-@")
    svtool("summarise", tmp_path / "results.tsv", tmp_path / "table.md")
    rows = (tmp_path / "table.md").read_text().splitlines()
    assert (
        "| @set EER" in rows[0] and rows[2].startswith("| =1+1 |") and rows[3].startswith("| '=2 |")
    )

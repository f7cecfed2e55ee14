"""Work done in parts by --shard, and the parts merged or read as a folder."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.compute.threads import available_cores
from tests.support import dataset, refusal, save, scores, svtool, write


def sharded(folder, count, *command):
    """Runs a command as so many shards, and returns their outputs in the folder."""
    parts = [folder / f"{number}.h5" for number in range(1, count + 1)]
    for number, part in enumerate(parts, 1):
        svtool(*command, part, "--shard", f"{number}/{count}")
    return parts


@pytest.mark.parametrize("count", [3, 11])
@pytest.mark.parametrize(
    ("command", "inputs", "options", "column"),
    [
        ("extract-mfcc", ["eval"], ["--augment", 1], "frames"),
        ("extract-stats", ["ubm.h5", "eval.h5"], [], "squares"),
        ("extract-vectors", ["tvm.h5", "eval.stats.h5"], [], "vectors"),
        ("extract-vectors", ["ubm.h5", "eval.h5"], ["--by-speaker", "--kind", "gumi"], "vectors"),
    ],
)
def test_merged_shards_equal_the_whole(trained, tmp_path, command, inputs, options, column, count):
    input_paths = [trained / name for name in inputs]
    whole = tmp_path / "whole.h5"
    merged = tmp_path / "merged.h5"
    svtool(command, *input_paths, *options, whole)
    parts = sharded(tmp_path / "parts", count, command, *input_paths, *options)
    svtool("merge", *reversed(parts), merged)
    assert dataset(merged, "ids") == dataset(whole, "ids")
    assert_allclose(dataset(merged, column), dataset(whole, column), atol=1e-4)


def test_a_folder_of_parts_is_read_directly(trained, tmp_path):
    front_end = ["--num-ceps", 10, "--delta-order", 0]
    sharded(tmp_path / "parts", 4, "extract-mfcc", trained / "train", *front_end)
    svtool("train-ubm", tmp_path / "parts", tmp_path / "ubm.h5", "--components", 8)
    assert_allclose(dataset(tmp_path / "ubm.h5", "means"), dataset(trained / "ubm.h5", "means"))
    assert "also an input" in refusal("train-ubm", tmp_path / "parts", tmp_path / "parts/1.h5")
    (tmp_path / "parts/3.h5").unlink()
    assert "3/4 is missing" in refusal("train-ubm", tmp_path / "parts", tmp_path / "ubm.h5")


@pytest.mark.parametrize("ending", ["", ".h5"])
def test_score_shards_merge_in_the_trials_order(trained, tmp_path, ending):
    inputs = trained / "eval.ivector.h5", trained / "eval/trials"
    parts = [tmp_path / f"{number}{ending}" for number in (1, 2, 3)]
    for number, part in enumerate(parts, 1):
        svtool("score", *inputs, part, "--model", trained / "plda.h5", "--shard", f"{number}/3")
    svtool("merge", *reversed(parts), tmp_path / "scores")
    assert_allclose(scores(tmp_path / "scores"), scores(trained / "scores"), rtol=1e-6)
    assert "2/3 is missing" in refusal("merge", parts[0], parts[2], tmp_path / "scores")


def test_a_missing_repeated_or_foreign_part_is_refused(trained, tmp_path):
    def three_shards(folder, feats, *options):
        inputs = trained / "ubm.h5", trained / feats
        return sharded(tmp_path / folder, 3, "extract-vectors", *inputs, *options)

    first, second, third = three_shards("parts", "eval.h5")
    second_again = shutil.copy(second, tmp_path / "copy.h5")
    _, _, of_other_data = three_shards("other-data", "train.h5")
    _, _, of_other_options = three_shards("other-options", "eval.h5", "--relevance", 2)
    whole = tmp_path / "whole.h5"
    assert "2/3 is missing" in refusal("merge", first, third, whole)
    assert "2/3 is repeated" in refusal("merge", first, second, second_again, third, whole)
    assert "foreign" in refusal("merge", first, second, of_other_data, whole)
    assert "different extractors" in refusal("merge", first, second, of_other_options, whole)
    assert not whole.exists()


def test_shards_are_balanced_by_duration_and_share_one_limit_on_skips(tmp_path):
    rng = np.random.default_rng(0)
    for number, seconds in enumerate([10] + [0.5] * 20):
        save(tmp_path / f"data/{number:02}.wav", 0.1 * rng.normal(size=int(16000 * seconds)))
    parts = sharded(tmp_path / "parts", 2, "extract-mfcc", tmp_path / "data")
    assert [len(dataset(part, "ids")) for part in parts] == [1, 20]

    # One empty file falls to each shard. Only together are they over the limit of 5 %.
    for name in ("0.wav", "zz.wav"):
        write(tmp_path / "data" / name, b"")
    parts = sharded(tmp_path / "parts", 2, "extract-mfcc", tmp_path / "data")
    assert "2 of the 23" in refusal("merge", *parts, tmp_path / "whole.h5")


@pytest.mark.parametrize("variable", ["SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC"])
def test_jobs_follow_what_the_scheduler_granted(monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    assert available_cores() == 1

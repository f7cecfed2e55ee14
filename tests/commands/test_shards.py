import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.compute.threads import available_cores
from tests.support import dataset, refusal, save, scores, svtool, write


def sharded(folder, count, *command):
    for k in range(1, count + 1):
        svtool(*command, folder / f"{k}.h5", "--shard", f"{k}/{count}")
    return [folder / f"{k}.h5" for k in range(1, count + 1)]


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
    given = [command, *(trained / name for name in inputs), *options]
    svtool(*given, tmp_path / "whole.h5")
    svtool("merge", *reversed(sharded(tmp_path / "parts", count, *given)), tmp_path / "merged.h5")
    assert dataset(tmp_path / "merged.h5", "ids") == dataset(tmp_path / "whole.h5", "ids")
    assert_allclose(
        dataset(tmp_path / "merged.h5", column), dataset(tmp_path / "whole.h5", column), atol=1e-4
    )


def test_a_folder_of_parts_is_read_directly(trained, tmp_path):
    sharded(
        tmp_path / "parts",
        4,
        "extract-mfcc",
        trained / "train",
        "--num-ceps",
        10,
        "--delta-order",
        0,
    )
    svtool("train-ubm", tmp_path / "parts", tmp_path / "ubm.h5", "--components", 8)
    assert_allclose(dataset(tmp_path / "ubm.h5", "means"), dataset(trained / "ubm.h5", "means"))
    assert "also an input" in refusal("train-ubm", tmp_path / "parts", tmp_path / "parts/1.h5")
    (tmp_path / "parts/3.h5").unlink()
    assert "3/4 is missing" in refusal("train-ubm", tmp_path / "parts", tmp_path / "ubm.h5")


@pytest.mark.parametrize("ending", ["", ".h5"])
def test_score_shards_merge_in_the_trials_order(trained, tmp_path, ending):
    parts = [tmp_path / f"{k}{ending}" for k in (1, 2, 3)]
    for k, part in enumerate(parts, 1):
        svtool(
            "score",
            trained / "eval.ivector.h5",
            trained / "eval/trials",
            part,
            "--model",
            trained / "plda.h5",
            "--shard",
            f"{k}/3",
        )
    svtool("merge", *parts[::-1], tmp_path / "scores")
    assert_allclose(scores(tmp_path / "scores"), scores(trained / "scores"), rtol=1e-6)
    assert "2/3 is missing" in refusal("merge", parts[0], parts[2], tmp_path / "scores")


def test_a_missing_repeated_or_foreign_part_is_refused(trained, tmp_path):
    given = "extract-vectors", trained / "ubm.h5", trained / "eval.h5"
    a, b, c = sharded(tmp_path / "parts", 3, *given)
    whole = tmp_path / "whole.h5"
    assert "2/3 is missing" in refusal("merge", a, c, whole)
    assert "2/3 is repeated" in refusal(
        "merge", a, b, shutil.copy(b, tmp_path / "copy.h5"), c, whole
    )
    assert "foreign" in refusal(
        "merge", a, b, sharded(tmp_path / "other", 3, *given[:2], trained / "train.h5")[2], whole
    )
    assert "different extractors" in refusal(
        "merge", a, b, sharded(tmp_path / "r", 3, *given, "--relevance", 2)[2], whole
    )
    assert not whole.exists()


def test_shards_are_balanced_by_duration_and_share_one_limit_on_skips(tmp_path):
    rng = np.random.default_rng(0)
    for i, seconds in enumerate([10, *[0.5] * 20]):
        save(tmp_path / f"data/{i:02}.wav", 0.1 * rng.normal(size=int(16000 * seconds)))
    parts = sharded(tmp_path / "parts", 2, "extract-mfcc", tmp_path / "data")
    assert [len(dataset(part, "ids")) for part in parts] == [1, 20]
    for name in ("0.wav", "zz.wav"):
        write(tmp_path / "data" / name, b"")
    assert "2 of the 23" in refusal(
        "merge",
        *sharded(tmp_path / "parts", 2, "extract-mfcc", tmp_path / "data"),
        tmp_path / "w.h5",
    )


@pytest.mark.parametrize("variable", ["SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC"])
def test_jobs_follow_what_the_scheduler_granted(monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    assert available_cores() == 1

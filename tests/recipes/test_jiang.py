"""The first paper's recipes, small, on real speech laid out as each corpus is."""

from itertools import combinations

import pytest
import soundfile
import soxr

from tests.support import SVTOOL, process, readers, results, save, write

SMALL = {
    "ubm": "--components=8",
    "tvm": "--rank=30",
    "eval": "--bootstrap=20",
    "recipe": "--betas=0.1,1\r\n--iterations=1,2  # both\r\n--timing-components=2,4",
}


def recordings(part, speakers):
    """(speaker, session, take, samples), with four sessions of three takes for each speaker."""
    for speaker, chapters in enumerate(readers(part, speakers, chapters=2, each=6).values()):
        for i, file in enumerate(file for chapter in chapters for file in chapter):
            yield speaker + 1, i // 3, i % 3, soundfile.read(file, frames=64_000, dtype="int16")[0]


def kingline081(root):
    for speaker, session, take, samples in recordings("eval", 5):
        for channel, heard in ((0, samples), (1, 0 * samples)):
            save(
                root
                / f"DATA/CHANNEL{channel}/WAVE/SPEAKER{speaker:04}/SESSION{session}/{take}.WAV",
                heard,
            )


def ahumada(root):
    """Some speakers are in WAV files, and the others are bare samples of either byte order."""
    for speaker, session, take, samples in recordings("eval", 5):
        path, narrow = (
            root / f"{speaker:03}/{speaker:03}T{session + 1}D{take:02}.WAV",
            soxr.resample(samples, 2, 1),
        )
        if speaker < 3:
            save(path, narrow, 8000)
        else:
            write(
                path, bytes(range(20)) + narrow.astype("<i2" if speaker == 3 else ">i2").tobytes()
            )
        save(path.with_name(path.name.replace("T", "M")), samples)


def voxceleb1(root):
    tested = []
    for part, source, speakers, first in (("dev", "train", 8, 10000), ("test", "eval", 5, 10269)):
        for speaker, session, take, samples in recordings(source, speakers):
            name = f"id{first + speaker}/video-{session}/{take + 1:05}.wav"
            save(root / part / "wav" / name, samples)
            tested += [name] * (part == "test")
    write(
        root / "veri_test.txt",
        "".join(f"{int(a[:7] == b[:7])} {a} {b}\n" for a, b in combinations(tested, 2)),
    )


def run(recipe, root, tmp_path, *options):
    for name, text in SMALL.items():
        write(tmp_path / "conf" / f"{name}.conf", text + "\n")
    done = process(
        *SVTOOL, "recipe", recipe, "--conf", tmp_path / "conf", *options, root, tmp_path / "work"
    )
    return results(tmp_path / "work"), done.stderr


@pytest.mark.parametrize(
    ("build", "metric", "backend", "trials", "papers"),
    [
        (kingline081, "accuracy", "svm", 15, 0.9069),
        (ahumada, "accuracy", "svm", 30, 0.675),
        (voxceleb1, "eer", "cosine", 1770, 0.0883),
    ],
)
def test_a_corpus_gives_every_sweep_and_figure(tmp_path, build, metric, backend, trials, papers):
    build(tmp_path / "root")
    found, log = run(build.__name__, tmp_path / "root", tmp_path)
    points = [
        f"{kind}-{{}}-beta{b}"
        for kind in ("wsv", "gsv", "vsv", "mapsv", "ngsv", "nmsv")
        for b in ("0.1", "1")
    ]
    points += [
        f"{kind}-{{}}-iter{i}" for kind in ("ivector", "fasv", "mfalv", "mfasv") for i in "12"
    ]
    assert all(
        found[p.format(b), "test", "trials"] == trials for p in points for b in (backend, "plda")
    )
    value = found["gsv-plda-beta0.1", "test", metric]
    assert value < 0.25 if metric == "eer" else value > 0.6
    assert found["ivector-plda", "paper", metric] == papers and "the paper has" in log
    assert (
        found["ivector-components4", "training", "bytes"]
        > found["ivector-components2", "training", "bytes"]
    )
    drawn = {path.name for path in (tmp_path / "work/figures").iterdir()}
    assert {f"{backend}.png", "plda.png", "time.png", "significance.png", "summary.md"} <= drawn


def test_the_full_size_setting_runs_when_its_sizes_are_cut(tmp_path):
    voxceleb1(tmp_path / "root")
    process(*SVTOOL, "recipe", "voxceleb1", "--copy", tmp_path)
    for name, text in {
        **SMALL,
        "recipe": "",
        "plda": "--lda-dim=5",
        "cosine": "--lda-dim=5",
    }.items():
        with (tmp_path / f"conf/voxceleb1-full/{name}.conf").open("a") as conf:
            conf.write(text + "\n")
    process(
        *SVTOOL,
        "recipe",
        "voxceleb1",
        "--conf",
        tmp_path / "conf/voxceleb1-full",
        tmp_path / "root",
        tmp_path / "work",
    )
    found = results(tmp_path / "work")
    assert {key[0] for key in found if key[1] == "test"} == {
        "ivector-cosine-iter5",
        "ivector-plda-iter5",
    }


@pytest.mark.parametrize(
    ("study", "row"), [("identification", ("probe", "accuracy")), ("verification", ("eval", "eer"))]
)
def test_librispeech_runs_the_same_study(librispeech, tmp_path, study, row):
    found, _ = run(
        "librispeech",
        librispeech,
        tmp_path,
        "--study",
        study,
        "--systems",
        "ngsv-plda,mfalv-cosine",
    )
    swept = {"ngsv-plda-beta0.1", "ngsv-plda-beta1", "mfalv-cosine-iter1", "mfalv-cosine-iter2"}
    assert {key[0] for key in found if key[1:] == row} == swept

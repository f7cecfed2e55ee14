"""Corpora in the layouts in which they are distributed."""

import gzip
import shutil

import pytest

from svtool.corpus.data import read_data
from tests.support import SHARED, refusal, require, svtool, write

LISTS = SHARED / "voxceleb-lists"
LAYOUTS = {
    "split": lambda speaker, video, number: f"test/wav/{speaker}/{video}/{number}.wav",
    "merged": lambda speaker, video, number: f"wav/{speaker}/{video}/{number}.wav",
    "first release": lambda speaker, video, number: (
        f"voxceleb1_wav/Name_{speaker}/{video}_00{number}.wav"
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_voxceleb_gives_the_official_trials(tmp_path, layout):
    require(LISTS.is_dir(), "../shared/voxceleb-lists")
    root = tmp_path / "root"
    shutil.copytree(LISTS, root / "lists", copy_function=shutil.copyfile)
    (root / "lists").chmod(0o755)
    official = gzip.decompress((LISTS / "veri_test.txt.gz").read_bytes()).decode()
    names = {word for word in official.split() if "/" in word}
    names |= {f"id1000{speaker}/a_b-c/0000{n}.wav" for speaker in (1, 2, 3) for n in (1, 2)}
    for name in names:
        write(root / LAYOUTS[layout](*name.removesuffix(".wav").split("/")), b"")
    meta = "".join(f"{s}\tName_{s}\tf\tNew Zealand\tdev\n" for s in {name[:7] for name in names})
    write(root / "vox1_meta.csv", "VoxCeleb1 ID\tVGGFace1 ID\tGender\tNationality\tSet\n" + meta)

    log = svtool("prepare", "voxceleb1", root, tmp_path / "data", "--speakers", 2)
    assert "test/trials: 37,720 trials (the paper has 37,720)" in log
    trials = (tmp_path / "data/test/trials").read_text().splitlines()
    labels = {"1": "target", "0": "nontarget"}
    assert trials == [
        f"{a[:-4]} {b[:-4]} {labels[n]}" for n, a, b in map(str.split, official.splitlines())
    ]
    assert len((tmp_path / "data/test/trials2").read_text().splitlines()) == 37_611
    speakers = {
        name: {u.speaker for u in read_data(tmp_path / "data" / name)}
        for name in ("test", "ubm", "train")
    }
    assert len(speakers["test"]) == 40
    assert len(speakers["ubm"]) == 3
    assert speakers["train"] == {"id10001", "id10002"}
    assert read_data(tmp_path / "data/test")[0].gender == "f"


@pytest.mark.parametrize(
    ("corpus", "shown"),
    [
        ("voxceleb1", "id10270/<video>"),
        ("kingline081", "SESSION<n>"),
        ("ahumada", "003T1D00"),
        ("librispeech", "<chapter>"),
    ],
)
def test_a_wrong_root_shows_the_layout(tmp_path, corpus, shown):
    write(tmp_path / "root/song.wav", b"")
    assert shown in refusal("prepare", corpus, tmp_path / "root", tmp_path / "data")
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("corpus", ["kingline081", "folder"])
def test_a_pattern_or_a_table_labels_another_layout(tmp_path, corpus):
    files = [(f"day {day}/{name}.wav", name, day) for name in "ab" for day in (1, 2, 10)]
    for path, _, _ in files:
        write(tmp_path / "root" / path, b"")
    table = write(
        tmp_path / "table.csv",
        "path,speaker,session\n" + "".join("{},{},{}\n".format(*f) for f in files),
    )
    labellings = {"--table": table, "--pattern": r"day (?P<session>\d+)/(?P<speaker>\w+)"}
    for flag, value in labellings.items():
        out = tmp_path / flag
        svtool("prepare", corpus, tmp_path / "root", out, "--train-sessions", 2, flag, value)
        tested = [(u.id, u.speaker) for u in read_data(out / "test")]
        assert tested == [("day 10/a", "a"), ("day 10/b", "b")]
        assert len(read_data(out / "train")) == 4


def test_sre08_joins_its_index_with_its_key_and_enrolments(tmp_path):
    root = tmp_path / "root"
    write(root / "call1.sph", b"")
    write(root / "call2.sph", b"")
    write(root / "short2.trn", "100 f call1.sph:B\n")
    write(root / "short2-short3.ndx", "100 f call2.sph:A\n100 f call2.sph:B\n")
    key = "100,call2,a,target,N,N,N,N,N,Y,Y,N\n100,call2,b,nontarget,N,N,N,N,N,N,N,N\n"
    write(root / "short2-short3.trial.key", key)

    out = tmp_path / "data"
    svtool("prepare", "sre08", root, out)
    assert (out / "f/short2/models").read_text() == "100 call1-B\n"
    assert (out / "f/short3/trials").read_text() == "100 call2-A target\n100 call2-B nontarget\n"
    assert (out / "short3.conditions").read_text().splitlines() == [
        "100 call2-A female condition6 condition7 tel-tel",
        "100 call2-B female tel-itv",
    ]
    assert [u.audio.channel for u in read_data(out / "f/short3")] == [0, 1]
    (root / "call1.sph").unlink()
    assert "1 segments of the lists have no audio" in refusal("prepare", "sre08", root, out)

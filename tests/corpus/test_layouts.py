"""Other toolkits' score files, keys and manifests."""

import numpy as np
import pytest

from svtool.corpus.audio import Audio
from svtool.corpus.data import read_data
from tests.support import refusal, save, scores, svtool, write

ROWS = [("a1", "a2", 0.8, 1), ("a1", "b1", 0.7, 0), ("b1", "b2", 0.6, 1), ("a2", "b2", 0.2, 0)]


def table(path, layout, rows=ROWS):
    lines = (
        layout.format(e=enrol, t=test, s=score, d=digit, w="target" if digit else "nontarget")
        for enrol, test, score, digit in rows
    )
    return write(path, "\n".join(lines) + "\n")


@pytest.fixture
def expected(tmp_path):
    plain = table(tmp_path / "plain", "{e} {t} {s}")
    return svtool("eval-eer", plain, table(tmp_path / "trials", "{d} {e} {t}"), "--json")


@pytest.mark.parametrize(
    "layout",
    [
        "{s} {e} {t}",
        "{e} {t} {s} {w}",
        "{e} {t} {d} {s}",
        "{d} {e} {t} {s}",
        "{s},{e},{t},{w}",
        "{e} {t} {s} {d}",
    ],
)
def test_a_score_file_in_any_layout_and_its_labels_as_the_key(tmp_path, expected, layout):
    scored = table(tmp_path / "scores", layout)
    assert svtool("eval-eer", scored, tmp_path / "trials", "--json") == expected
    if layout.count("{") == 4:
        assert svtool("eval-eer", scored, "--json") == expected
    else:
        assert "label" in refusal("eval-eer", scored)


def test_scores_first_before_ids_that_are_numbers(tmp_path, expected):
    numbers = {"a1": 11, "a2": 12, "b1": 21, "b2": 22}
    rows = [(numbers[enrol], numbers[test], *rest) for enrol, test, *rest in ROWS]
    key = table(tmp_path / "key", "{e} {t} {w}", rows)
    for layout in ("{s} {e} {t}", "{e} {t} {s}"):
        assert (
            svtool("eval-eer", table(tmp_path / "scores", layout, rows), key, "--json") == expected
        )


def test_a_key_with_an_attack_column_leaves_spoofed_trials_out_and_says_so(tmp_path, expected):
    key = table(tmp_path / "key", "{e} {t} bonafide {w}")
    write(key, key.read_text() + "a1 b2 A01 spoof\n")
    assert svtool("eval-eer", tmp_path / "plain", key, "--json") == expected
    log = svtool("eval-eer", tmp_path / "plain", key)
    assert "1 trials" in log and "spoofed" in log and "Column 3" in log


def vectors(tmp_path, **by_id):
    np.savez(tmp_path / "vectors.npz", ids=list(by_id), vectors=list(by_id.values()))
    svtool("convert", tmp_path / "vectors.npz", tmp_path / "vectors.h5")
    return tmp_path / "vectors.h5"


def test_nists_side_column_in_the_enrolment_and_the_key(tmp_path):
    archive = vectors(tmp_path, e1=[1, 0], e2=[0, 1], t1=[1, 0], t2=[0, 1])
    models = write(tmp_path / "models", "modelid\tsegmentid\tside\nm1\te1.sph\ta\nm2\te2.sph\ta\n")
    rows = [f"m{m}\tt{t}.sph\ta\t{'' if m == t else 'non'}target\n" for m in (1, 2) for t in (1, 2)]
    key = write(tmp_path / "key", "modelid\tsegmentid\tside\ttargettype\n" + "".join(rows))
    svtool("score", archive, key, tmp_path / "scores", "--enrol-map", models)
    assert scores(tmp_path / "scores").tolist() == [1, 0, 0, 1]
    assert svtool("eval-eer", tmp_path / "scores", key, "--json")["eer"] == 0


def test_the_two_sides_of_one_call_are_two_utterances(tmp_path):
    sides = {"e-A": [1, 0], "e-B": [0, 1], "t-A": [0, 1], "t-B": [1, 0]}
    models = write(tmp_path / "models", "modelid segmentid side\nm1 e.sph a\nm2 e.sph b\n")
    key = write(tmp_path / "key", "m1 t.sph a nontarget\nm1 t.sph b target\nm2 t.sph a target\n")
    svtool("score", vectors(tmp_path, **sides), key, tmp_path / "scores", "--enrol-map", models)
    assert scores(tmp_path / "scores").tolist() == [0, 1, 1]
    assert svtool("eval-eer", tmp_path / "scores", key, "--json")["targets"] == 2


@pytest.mark.parametrize("label", ["", " target", " nontarget", " 1"])
def test_a_first_trial_whose_ids_could_be_headings_is_scored(tmp_path, label):
    archive = vectors(tmp_path, known=[1, 0], questioned=[1, 1], a=[0, 1], b=[1, 0])
    rest = "a b nontarget\nb a target\n" if label else "a b\nb a\n"
    trials = write(tmp_path / "trials", f"known questioned{label}\n{rest}")
    svtool("score", archive, trials, tmp_path / "scores")
    assert len(scores(tmp_path / "scores")) == 3
    if label:
        assert svtool("eval-eer", tmp_path / "scores", trials, "--json")["trials"] == 3


def test_the_same_line_is_a_header_where_those_are_no_ids(tmp_path):
    trials = write(tmp_path / "trials", "known questioned target\na b nontarget\nb a target\n")
    svtool("score", vectors(tmp_path, a=[0, 1], b=[1, 0]), trials, tmp_path / "scores")
    assert svtool("eval-eer", tmp_path / "scores", trials, "--json")["trials"] == 2


def test_a_subset_may_start_with_an_id_that_could_be_a_heading(tmp_path):
    archive = vectors(tmp_path, file=[1, 0], a=[0, 1], b=[1, 1])
    svtool("merge", archive, tmp_path / "two.h5", "--subset", write(tmp_path / "list", "file\na\n"))
    assert svtool("info", tmp_path / "two.h5", "--json")["utterances"] == 2


@pytest.fixture
def prepared(tmp_path):
    """Lists a manifest of two clips of four seconds: the log, and each id's speaker and audio."""
    for name in "12":
        save(tmp_path / f"corpus/clips/{name}.wav", np.zeros(64_000))

    def prepare(text):
        manifest = write(tmp_path / "corpus/manifest", text)
        log = svtool(
            "prepare", "folder", tmp_path / "corpus", tmp_path / "data", "--table", manifest
        )
        listed = read_data(tmp_path / "data")
        return log, {
            u.id: (u.speaker, u.audio.location[-5], u.audio.start, u.audio.end) for u in listed
        }

    return prepare


def test_common_voice(prepared, tmp_path):
    log, listed = prepared(
        "client_id\tpath\tsentence\tage\tgender\n"
        'c1\t1.wav\t"One, she said.\t\tfemale_feminine\nc2\t2.wav\tTwo.\t\t\n'
    )
    assert listed == {"clips/1": ("c1", "1", 0, None), "clips/2": ("c2", "2", 0, None)}
    assert (tmp_path / "data/spk2gender").read_text() == "c1 f\n"
    assert "not used: sentence, age" in log


@pytest.mark.parametrize(
    "text",
    [
        "ID,duration,wav,start,stop,spk_id\nu1,1.0,1.wav,0,16000,s\nu2,4.0,$data_root/clips/1.wav,16000,32000,s\n",
        "id;speaker;file;start;end\nu1;s;clips/1.wav;0;1\nu2;s;clips/1.wav;1,0;2\n",
        "id speaker file offset duration\nu1 s clips/1.wav 0 1\nu2 s clips/1.wav 1 1\n",
    ],
)
def test_spans_in_speechbrains_samples_or_in_seconds(prepared, text):
    assert prepared(text)[1] == {"u1": ("s", "1", 0, 1), "u2": ("s", "1", 1, 2)}


def test_nemo_and_rttm(prepared):
    nemo = (
        '{"audio_filepath": "clips/1.wav", "offset": 1, "duration": 2, "label": "s1"}\n'
        '{"audio_filepath": "clips/2.wav", "duration": 4.0, "label": 7}\n'
    )
    assert prepared(nemo)[1] == {"clips/1": ("s1", "1", 1, 3), "clips/2": ("7", "2", 0, 4)}
    rttm = "SPEAKER 1 1 0.5 2.0 <NA> <NA> s1 <NA> <NA>\nSPEAKER 1 1 2.5 1 <NA> <NA> s2 <NA> <NA>\n"
    assert list(prepared(rttm)[1].values()) == [("s1", "1", 0.5, 2.5), ("s2", "1", 2.5, 3.5)]


def test_written_segments_have_four_fields_and_a_true_end_as_kaldi_needs(tmp_path):
    save(tmp_path / "data/r.wav", np.zeros(40_001))
    write(tmp_path / "data/wav.scp", "r r.wav\n")
    write(tmp_path / "data/segments", "a r 0 1\nb r 1 -1\n")
    svtool("subset-data", tmp_path / "data", tmp_path / "copy")
    assert (tmp_path / "copy/segments").read_text() == "a a 0.0 1.0\nb a 1.0 2.501\n"
    assert read_data(tmp_path / "copy")[1].audio == Audio(
        str(tmp_path / "data/r.wav"), start=1, end=2.501
    )


def test_empty_segments_are_named(tmp_path):
    write(tmp_path / "wav.scp", "r r.wav\n")
    write(tmp_path / "segments", "")
    assert "lists no segments" in refusal("make-trials", tmp_path, tmp_path / "trials")


def test_sre08_follows_a_root_of_symbolic_links(tmp_path):
    save(tmp_path / "disc1/sph/abcde.sph", np.zeros((800, 2)), 8000, format="NIST")
    write(tmp_path / "disc2/lists/short2.trn", "1 abcde.sph:A\n")
    write(tmp_path / "disc2/lists/short2-short3.ndx", "1 f abcde.sph:B\n")
    write(tmp_path / "disc2/lists/short2-short3.key", "1,abcde,b,nontarget,N,Y\n")
    (tmp_path / "root").mkdir()
    for disc in ("disc1", "disc2"):
        (tmp_path / "root" / disc).symlink_to(tmp_path / disc)
    svtool("prepare", "sre08", tmp_path / "root", tmp_path / "data")
    assert (tmp_path / "data/short3.trials").read_text() == "1 abcde-B nontarget\n"

"""Lists as people and spreadsheets save them."""

import contextlib
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from svtool import limits
from svtool.corpus import lists
from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance, read_data
from svtool.corpus.ids import match_ids
from svtool.corpus.trial_lists import read_text_scores, read_trials
from svtool.corpus.trials import Trials, format_scores, format_trials
from svtool.corpus.writing import write_data
from svtool.errors import SvtoolError
from tests.support import attempt, refusal, scores, svtool, write


def joined(separator, ending="\n"):
    """A form: a function from a header and rows to a list's text. This one omits the header."""
    return lambda header, rows: "".join(separator.join(row) + ending for row in rows)


def with_header(form):
    return lambda header, rows: form(header, [header, *rows])


FORMS = {
    "crlf": joined(" ", "\r\n"),
    "cr": joined(" ", "\r"),
    "tabs": joined("\t"),
    "lined up": joined("\t\t", "  \n"),
    "commas": joined(","),
    "commas and spaces": joined(", "),
    "semicolons": joined(";", ";;\n;;\n"),
    "mark": lambda header, rows: "\ufeff" + joined(" ")(header, rows).rstrip(),
    "comments": lambda header, rows: "# a, b; c\n\n" + joined(" ", "\n\n  # why\n")(header, rows),
    "header": with_header(joined(" ")),
    "header and tabs": with_header(joined("\t")),
    "title": lambda header, rows: "sep=,\nMy list,,\n" + joined(", ")(header, [header, *rows]),
    "quoted header": with_header(
        lambda header, rows: joined(",")(header, [[f'"{f}"' for f in row] for row in rows])
    ),
    "other column order": with_header(
        lambda header, rows: joined(";")(header, [["x", *row[::-1]] for row in rows])
    ),
    "repeated and reversed": lambda header, rows: joined(" ")(header, rows[::-1] + rows),
}
DIRECTORY = {
    "wav.scp": (["ID", "Path"], [["r1", "/my audio/é 1.wav"], ["007", "/b.wav"]]),
    "segments": (
        ["utt_id", "recording", "start", "end"],
        [["a/1.x", "r1", "0.5", "2"], ["<声>", "007", "1", "-1"]],
    ),
    "utt2spk": (["Utterance", "Speaker"], [["a/1.x", "01"], ["<声>", "1"]]),
    "spk2gender": (["speaker", "sex"], [["01", "f"], ["1", "Male"]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_data_directory_reads_the_same_in_any_form(tmp_path, form):
    for name, table in DIRECTORY.items():
        write(tmp_path / name, FORMS[form](*table))
    assert read_data(tmp_path) == [
        Utterance("<声>", "1", Audio("/b.wav", start=1), "m"),
        Utterance("a/1.x", "01", Audio("/my audio/é 1.wav", start=0.5, end=2), "f"),
    ]


@pytest.mark.parametrize("form", FORMS)
def test_trials_and_scores_read_the_same_in_any_form(tmp_path, form):
    pairs = [["a", "b"], ["a", "c"], ["d", "b"], ["d", "c"]]
    columns = {
        "Label": ["target", "nontarget", "nontarget", "target"],
        "Score": ["3", "1.5", "-2e0", "1"],
    }
    for name, values in columns.items():
        write(
            tmp_path / name,
            FORMS[form](
                ["enrol", "test", name], [[*p, v] for p, v in zip(pairs, values, strict=True)]
            ),
        )
    result = svtool("eval-eer", tmp_path / "Score", tmp_path / "Label", "--json")
    assert (result["eer"], result["targets"], result["nontargets"]) == (0.25, 2, 2)


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("words", ["1/0", "Target/NONTARGET", "tgt/imp", "TRUE/false"])
def test_labels_come_first_or_last_in_any_words(tmp_path, words, first):
    target, nontarget = words.split("/")
    text = f"{target} a b\n{nontarget} a c\n" if first else f"a b {target}\na c {nontarget}\n"
    trials = read_trials(write(tmp_path / "trials", text))
    assert trials.targets.tolist() == [True, False]
    assert [trials.name(0), trials.name(1)] == ["a b", "a c"]


@pytest.mark.parametrize(
    ("trials", "scored", "named"),
    [
        ("0 1 1\n1 0 0\n", "0 1 1\n", "reads two ways"),
        ("a b target\na c maybe\n", "a b 1\n", "line 2: `maybe` is not a label"),
        ("a b target\na c\n", "a b 1\n", "line 2: it has no label"),
        ("a b\n", "a b 1\n", "no labels"),
        ("a b 1\na c 0\na b 0\n", "a b 1\na c 1\n", "`a b` two labels"),
        ("a b 1\na c 0\n", "a c 1\na b 1\na b 2\n", "`a b` two scores"),
        ("a b 1\na c 0\nd b 0\n", "a b 1\n", "2 of the 3 trials"),
        ("a b 1\na c 0\n", "a b nan\na c 1\n", "NaN or infinite: a b"),
        ("a b 1\na c 0\n", "a b 1\na c 1,234\n", "line 2: `1,234` is ambiguous"),
        ("a b 1\na c 0\n", "a b 1\na c 1 2\n", "line 2: it has more fields"),
        ("a b 1\na c 1\n", "a b 1\na c 1\n", "no non-target"),
        ("enrol,label\na,1\n", "a b 1\n", "the header does not name"),
        ('a,"b\nc",1\n', "a b 1\n", "line 1: expected"),
        ("", "a b 1\n", "no trials"),
        ("a b 1\n".encode("utf-16"), "a b 1\n", "UTF-8"),
        ("a b 1\n" + "x" * 200_000, "a b 1\n", "line 2: longer than"),
    ],
)
def test_bad_trials_and_scores_are_named(tmp_path, trials, scored, named):
    assert named in refusal(
        "eval-eer", write(tmp_path / "s", scored), write(tmp_path / "t", trials)
    )


def test_too_many_trials_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "TRIALS", 2)
    with pytest.raises(SvtoolError, match="more than 2 trials"):
        read_trials(write(tmp_path / "trials", "a b\n" * 3))


def test_an_id_with_two_meanings_is_refused_with_both_lines(tmp_path):
    write(tmp_path / "wav.scp", "a x.wav\nb y.wav\na z.wav\n")
    assert "`x.wav` on line 1 and `z.wav` on line 3" in refusal(
        "extract-mfcc", tmp_path, tmp_path / "f.h5"
    )


def test_ids_written_as_paths_match_where_that_is_unambiguous():
    known = ["s1/a/001", "s2/a/001", "utt7", "Jose\u0301/1"]
    wanted = [
        "s2/a/001.wav",
        "/corpus/wav/s1/a/001.FLAC",
        "s1\\a\\001",
        "x/utt7.wav",
        "José/1",
        "s3/a/001",
    ]
    assert match_ids(wanted, known, "here").tolist() == [1, 0, 0, 2, 3, -1]
    with pytest.raises(SvtoolError, match=r"001\.wav could be any of s1/a/001, s2/a/001"):
        match_ids(["001.wav"], known, "here")
    with pytest.raises(SvtoolError, match="could both be utt7"):
        match_ids(["a/utt7", "b/utt7"], known, "here")


def test_a_trial_with_no_vector_is_never_dropped(trained, tmp_path):
    command = "score", trained / "eval.ivector.h5", tmp_path / "trials", tmp_path / "scores"
    write(tmp_path / "trials", "wav/voice02-00.wav voice02-01\nvoice02-00 voice02-01\n")
    svtool(*command)
    assert (tmp_path / "scores").read_text().startswith("wav/voice02-00.wav ")
    assert np.ptp(scores(tmp_path / "scores")) == 0
    write(tmp_path / "trials", "voice02-00 voice02-01\nvoice02-00 lost\n")
    message = refusal(*command)
    assert "1 of the 2 ids" in message and "lost" in message and "look like voice02-00" in message


PIECES = st.sampled_from(
    [
        *'ab01 \t,;"#\n\n\r|./-',
        "\ufeff",
        "\x85",
        "é",
        "target",
        "utt",
        "spk",
        "1.5",
        "-1",
        "nan",
        "enrol test",
    ]
)
TEXTS = st.lists(PIECES, max_size=30).map("".join).map(str.encode) | st.binary(max_size=20)
IDS = (
    st.lists(st.sampled_from([*"ab0 ,;#/.<é声'$\\%"]), min_size=1, max_size=5)
    .map("".join)
    .filter(lambda s: s == s.strip())
)
REUSING = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@REUSING
@given(
    TEXTS,
    st.sampled_from(["wav.scp", "utt2spk", "spk2utt", "segments", "spk2gender", "utt2session"]),
)
def test_any_list_gives_a_result_or_our_own_error(tmp_path, text, name):
    write(tmp_path / "wav.scp", "a a.wav\nb b.wav\n")
    path = write(tmp_path / name, text)
    for reader in (read_trials, read_text_scores, lists.read_ids, lambda _: read_data(tmp_path)):
        with contextlib.suppress(SvtoolError):
            assert reader(path) is not None
    status, _, error = attempt("eval-eer", path, path, "--config", path)
    assert status == 0 or error.startswith("Error: ")
    path.unlink()


DISTINCT_IDS = st.lists(IDS, min_size=1, max_size=5, unique=True)
SPANS = st.sampled_from([{}, {"start": 0.25}, {"end": 3.5, "channel": 1}])


@REUSING
@given(DISTINCT_IDS, st.data())
def test_a_data_directory_reads_back_equal(tmp_path, ids, data):
    utterances = []
    for name in sorted(ids):
        audio = Audio(os.path.abspath(f"/{data.draw(IDS)}.wav"), **data.draw(SPANS))
        utterances.append(
            Utterance(name, data.draw(IDS), audio, gender="f", session=data.draw(IDS))
        )
    write_data(tmp_path, "test", utterances)
    assert read_data(tmp_path) == utterances


@REUSING
@given(DISTINCT_IDS, st.data())
def test_trials_and_scores_read_back_equal(tmp_path, ids, data):
    rows = np.arange(len(ids))
    trials = Trials(ids, ids[::-1], rows, rows, targets=rows % 2 == 0)
    values = np.array([data.draw(st.floats(-1e9, 1e9, width=32)) for _ in ids])
    write(tmp_path / "trials", "".join(format_trials(trials)))
    write(tmp_path / "scores", "".join(format_scores(trials, values)))

    labelled = read_trials(tmp_path / "trials")
    scored, read_values = read_text_scores(tmp_path / "scores")
    assert labelled.enrol_ids == scored.enrol_ids == ids
    assert labelled.test_ids == scored.test_ids == ids[::-1]
    assert (labelled.targets == trials.targets).all()
    assert read_values == pytest.approx(values, rel=1e-7)

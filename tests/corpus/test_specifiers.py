"""Naming a part of a file: spans, RTTM and Audacity's labels."""

import math
from pathlib import Path

import pytest

from svtool import SvtoolError
from svtool.corpus.data import read_data
from svtool.corpus.specifiers import parse_specifier
from tests.support import save, svtool, write


def rttm(*turns):
    return "".join(f"SPEAKER {turn[0]} <NA> <NA> {turn[1]} <NA> <NA>\n" for turn in turns)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("talk.wav", "me@home:1.wav", "my talk.wav"):
        Path(name).touch()
    turns = [("talk 1 1 4", "ann"), ("talk 1 4 3", "bob"), ("talk 1 9 1", "ann")]
    others = [("my_talk 1 2 1", "Ann_Lee"), ("other 1 0 99", "ann")]
    write(Path("all.rttm"), rttm(*turns, *others))
    write(Path("sides.rttm"), rttm(("talk 1 0 5", "ann"), ("talk 2 3 4", "bob")))
    labels = (
        "1,500000\t3,000000\tJose\u0301 M\r\n\\\t100.0\t900.0\r\n4\t4\ta point\r\n5\t6\tbob\r\n"
    )
    write(Path("labels.txt"), "\ufeff" + labels)
    write(Path("bare.txt"), "1.0\t2.0\t\n3.0\t4.0\t\n")


@pytest.mark.parametrize(
    ("text", "channel", "spans"),
    [
        ("talk.wav:B@10-42.5", 1, [[10, 42.5]]),
        ("talk.wav@1:05-1:30.5, 0:10-20", None, [[10, 20], [65, 90.5]]),
        ("talk.wav@-5,3-8,1:00:00-", None, [[0, 8], [3600, math.inf]]),
        ("me@home:1.wav:2@1-2", 1, [[1, 2]]),
        ("talk.wav@all.rttm:ann", None, [[1, 4], [9, 10]]),
        ("talk.wav@all.rttm:bob", None, [[5, 7]]),
        ("my talk.wav@all.rttm:Ann Lee", None, [[2, 3]]),
        ("talk.wav@sides.rttm:bob", 1, [[3, 7]]),
        ("talk.wav:1@sides.rttm", 0, [[0, 5]]),
        ("talk.wav@labels.txt:José M", None, [[1.5, 3]]),
        ("talk.wav@bare.txt", None, [[1, 2], [3, 4]]),
    ],
)
def test_what_a_specifier_selects(text, channel, spans):
    selection = parse_specifier(text)
    assert text.startswith(selection.file) and Path(selection.file).exists()
    assert (selection.channel, selection.spans.tolist()) == (channel, spans)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("talk.wav@5-1:00,9-3", "must end after it starts"),
        ("talk.wav@1,5-2,5", "after the @ come time spans"),
        ("talk.wav@1:75-2:00", "after the @ come time spans"),
        ("talk.wav@missing.rttm:ann", "that exists"),
        ("talk.wav@all.rttm", "It has ann, bob"),
        ("talk.wav@all.rttm:cy", "It has ann, bob"),
        ("talk.wav:1@sides.rttm:bob", "It has ann"),
        ("me@home:1.wav@all.rttm:ann", "has no recording me@home:1"),
    ],
)
def test_one_that_is_wrong_or_ambiguous_is_refused(text, cause):
    with pytest.raises(SvtoolError, match=cause):
        parse_specifier(text)


@pytest.mark.parametrize(
    ("names", "speakers"),
    [
        (["SPEAKER_00", "SPEAKER_01"] * 2, 4),
        (["ann", "unknown1"] * 2, 3),
        (["spk01", "spk02", "spk02", "spk03"], 3),
    ],
)
def test_prepare_keeps_apart_the_speakers_that_a_diariser_numbered(
    synthetic_speech, names, speakers
):
    for name in "ab":
        save(Path(f"audio/{name}.wav"), synthetic_speech)
    turns = zip(("a 1 0 2", "a 1 2 2", "b 1 0 2", "b 1 2 2"), names, strict=True)
    svtool("prepare", "folder", "audio", "data", "--table", write(Path("found.rttm"), rttm(*turns)))
    utterances = read_data("data")
    assert [(each.audio.start, each.audio.end) for each in utterances] == [(0, 2), (2, 4)] * 2
    assert len({each.speaker for each in utterances}) == speakers

"""Recordings of several people: `diarise`, and the commands that refuse to take them for one."""

import numpy as np
import pytest
import soundfile
from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate

from svtool.corpus.signal import Signal
from svtool.system import diarising
from svtool.system.windows import Windows
from tests.archives.test_released_files import RELEASED
from tests.sounds import RATE, by_telephone, one_sitting, without_speech
from tests.support import SHARED, readers, refusal, require, save, svtool, write

VOICES = (5, 14, 23)  # unlike enough for so small a system


@pytest.fixture
def wav(trained):
    return lambda voice, take: trained / f"wav/voice{voice:02}-{take:02}.wav"


def conversation(voices, takes=(0, 1, 2, 3)):
    """Samples in which the voices take turns, and who speaks when."""
    pieces, truth, now = [], Annotation(), 0
    for take in takes:
        for voice in voices:
            pieces.append(np.split(one_sitting(voice), 4)[take])
            truth[Segment(now, now := now + len(pieces[-1]) / RATE)] = f"voice{voice:02}"
    return np.concatenate(pieces), truth


def confusion(truth, found):
    everything = Timeline([Segment(0, 1000)])
    errors = DiarizationErrorRate()(truth, found, uem=everything, detailed=True)
    assert errors["missed detection"] < 0.3 * errors["total"]
    return errors["confusion"] / errors["total"]


@pytest.fixture
def talk(tmp_path):
    samples, truth = conversation(VOICES)
    return save(tmp_path / "our talk.wav", samples), truth


def test_the_speakers_are_counted_or_their_number_is_kept(system, talk, tmp_path):
    file, truth = talk
    printed = svtool("diarise", system, file, tmp_path / "out.rttm", "--json")
    found = load_rttm(tmp_path / "out.rttm")["our_talk"]
    assert found.labels() == ["speaker1", "speaker2", "speaker3"] and confusion(truth, found) < 0.1
    seconds = [row["seconds"] for row in printed["speakers"]]
    assert seconds == pytest.approx(list(map(found.label_duration, found.labels())), abs=0.1)
    for count in (1, 2, 5):
        svtool("diarise", system, file, tmp_path / "out.rttm", "--speakers", count)
        assert len(load_rttm(tmp_path / "out.rttm")["our_talk"].labels()) == count


def test_a_gallery_names_its_speakers_and_no_stranger(system, wav, talk, tmp_path):
    file, truth = talk
    for voice, name in ((5, "Ann Lee"), (23, "unknown1"), (2, "absent")):
        svtool("enrol", system, wav(voice, 4), wav(voice, 5), tmp_path / "g.h5", "--speaker", name)
    svtool("diarise", system, file, tmp_path / "out.rttm", "--gallery", tmp_path / "g.h5")
    names = DiarizationErrorRate().optimal_mapping(
        truth, load_rttm(tmp_path / "out.rttm")["our_talk"]
    )
    assert names == {"Ann_Lee": "voice05", "unknown2": "voice14", "unknown1": "voice23"}


def test_a_folder_with_a_call_one_speaker_and_no_speech(system, tmp_path):
    samples, truth = conversation(VOICES[:2])
    save(tmp_path / "data/calls/a.wav", by_telephone(samples), 8000)
    save(tmp_path / "data/alone.wav", one_sitting(5))
    save(tmp_path / "data/brief.wav", samples[: 3 * RATE // 2])
    save(tmp_path / "data/hum.wav", without_speech("hum"))
    arguments = system, tmp_path / "data", tmp_path / "out.rttm"
    assert "no speech" in refusal("diarise", *arguments)
    assert list(svtool("diarise", *arguments, "--max-skipped=1", "--json")["skipped"]) == ["hum"]
    found = load_rttm(tmp_path / "out.rttm")
    assert {name: len(found[name].labels()) for name in found} == {
        "calls/a": 2,
        "alone": 1,
        "brief": 1,
    }
    assert confusion(truth, found["calls/a"]) < 0.1


def test_a_span_keeps_the_files_times_and_each_side_its_channel(system, wav, talk, tmp_path):
    file, truth = talk
    svtool("diarise", system, f"{file}@0:12-", tmp_path / "out.rttm")
    found = load_rttm(tmp_path / "out.rttm")["our_talk"]
    assert confusion(truth.crop(Segment(12, 99)), found) < 0.1

    first, second = (soundfile.read(wav(voice, 0))[0] for voice in VOICES[:2])
    sides = np.column_stack([np.r_[first, 0 * second], np.r_[0 * first, second]])
    call = save(tmp_path / "call.wav", sides)
    svtool("diarise", system, call, tmp_path / "out.rttm", "--channel=each")
    rows = [line.split() for line in (tmp_path / "out.rttm").read_text().splitlines()]
    assert {(row[1], row[2], row[7]) for row in rows} == {
        ("call", "1", "speaker1"),
        ("call", "2", "speaker2"),
    }
    chosen = svtool("verify", system, wav(14, 1), f"{call}@{tmp_path}/out.rttm:speaker2", "--json")
    assert chosen["questioned"]["channel"] == 2 and chosen["same_speaker"]


def test_a_change_of_speaker_moves_to_a_near_pause_and_not_to_a_far_one():
    samples = np.random.default_rng(0).normal(size=12 * RATE).astype("f4")
    for pause in (3.3, 9.2):
        samples[int(pause * RATE) : int((pause + 0.1) * RATE)] *= 0.03
    centres = np.arange(0.875, 11.2, 0.25)
    windows = Windows(centres, np.empty((len(centres), 0)), 0.25, {}, RATE)
    labels = ((centres > 3) & (centres < 8)).astype(int)
    changes, speakers = diarising._changes(Signal.of_array(samples, RATE), windows, labels)
    assert changes == pytest.approx([3.35, 8], abs=0.1) and speakers.tolist() == [0, 1, 0]


def test_a_system_of_format_1_diarises(talk, tmp_path):
    svtool("diarise", RELEASED / "1/system.h5", talk[0], tmp_path / "out.rttm", "--speakers=2")
    assert len(load_rttm(tmp_path / "out.rttm")["our_talk"].labels()) == 2


def test_a_corrected_diarisation_is_not_replaced(system, wav, tmp_path):
    output = tmp_path / "out.rttm"
    svtool("diarise", system, wav(2, 0), output)
    corrected = write(output, output.read_text().replace("speaker1", "ann")).read_text()
    assert "--force" in refusal("diarise", system, wav(2, 0), output)
    assert output.read_text() == corrected


def test_two_voices_are_refused_with_the_ways_to_choose_one(system, wav, tmp_path):
    file = save(tmp_path / "data/ann/talk.wav", conversation(VOICES[:2])[0])
    gallery = tmp_path / "gallery.h5"
    svtool("enrol", system, wav(5, 4), gallery, "--speaker=five")
    for arguments in (
        ("verify", system, wav(5, 4), file),
        ("verify", system, file, wav(5, 4)),
        ("identify", system, gallery, file),
        ("enrol", system, file, gallery, "--speaker=x"),
        ("enrol", system, tmp_path / "data", gallery),
    ):
        message = refusal(*arguments)
        assert "talk.wav: it holds several voices" in message and "diarise" in message
        svtool(*arguments, "--one-speaker")


def test_spans_rttm_and_labels_choose_the_same_speech(system, wav, talk, tmp_path):
    file, truth = talk
    turns = [(turn.start, turn.end) for turn in truth.label_timeline("voice14")]
    labels = write(tmp_path / "labels.txt", "".join(f"{a}\t{b}\tMr B\n" for a, b in turns))
    truth.uri = "our_talk"
    reference = write(tmp_path / "truth.rttm", truth.to_rttm())
    parts = ",".join(f"0:{a:05.2f}-{b}" for a, b in turns), f"{labels}:Mr B", f"{reference}:voice14"
    results = [svtool("verify", system, wav(14, 5), f"{file}@{part}", "--json") for part in parts]
    alone = save(tmp_path / "alone.wav", conversation([14])[0])
    expected = svtool("verify", system, wav(14, 5), alone, "--json")
    for result in results:
        assert result["llr"] == pytest.approx(expected["llr"], abs=0.2)
        assert result["questioned"]["spans"] == [list(turn) for turn in turns]
        seconds = result["questioned"]["speech_seconds"]
        assert seconds == pytest.approx(expected["questioned"]["speech_seconds"], rel=0.02)
    assert "past the end" in refusal("verify", system, wav(14, 5), f"{file}@0-4,5:00-")


def test_a_network_alone_tells_two_real_voices_from_one(tmp_path):
    network = SHARED / "networks/campplus.onnx"
    require(network.exists(), network)
    speech = [
        np.concatenate([soundfile.read(file)[0] for file in chapters[0]])
        for chapters in readers("eval", 2).values()
    ]
    one = save(tmp_path / "one.wav", speech[0][: 20 * RATE])
    two = save(tmp_path / "two.wav", np.concatenate([each[: 10 * RATE] for each in speech]))
    assert "two.wav: it holds several voices" in refusal("verify", network, one, two)

"""`diarise` on conversations, scored by pyannote.metrics; and how often `verify` hears a second voice."""

import json
from argparse import Namespace
from pathlib import Path

import numpy as np
import soundfile

import svtool as package
from benchmarks.conditions import evaluation_sets, trained_system
from benchmarks.timing import fresh, print_table, svtool
from svtool.corpus.data import read_data
from svtool.corpus.turns import read_rttm

HOUR_SECONDS = 3600
INTERVIEWER_SECONDS = 10
INTERVIEWS = 40


def diarisation_errors(reference: Path, found: Path) -> list[object]:
    """Confused, missed and false speech in % of the labelled time, with no collar; and right counts."""
    from pyannote.core import Segment, Timeline
    from pyannote.database.util import load_rttm
    from pyannote.metrics.diarization import DiarizationErrorRate

    truths, answers, metric = load_rttm(reference), load_rttm(found), DiarizationErrorRate()
    for name, truth in truths.items():
        metric(truth, answers[name], uem=Timeline([Segment(0, HOUR_SECONDS)]))
    right = sum(len(answers[name].labels()) == len(truths[name].labels()) for name in truths)
    kinds = ("confusion", "missed detection", "false alarm")
    return [*(100 * metric[kind] / metric["total"] for kind in kinds), f"{right} of {len(truths)}"]


def noticed(system: Path, recordings: list) -> str:
    """How many are refused for holding several voices, by the code that `verify` runs."""
    loaded, count = package.load(system), 0
    for recording in recordings:
        try:
            loaded.embed(recording)
        except package.SvtoolError as error:
            count += "several voices" in str(error)
    return f"{count} of {len(recordings)}"


def _files(data: Path) -> list[str]:
    return [utterance.audio.location for utterance in read_data(data)]


def interviews(data: Path) -> list[tuple[np.ndarray, int]]:
    """Ten seconds of one speaker, and then ten or more of another."""
    long_enough = [
        utterance
        for utterance in read_data(data)
        if soundfile.info(utterance.audio.location).duration >= INTERVIEWER_SECONDS
    ]
    rng, recordings = np.random.default_rng(0), []
    while len(recordings) < INTERVIEWS:
        first, second = rng.choice(long_enough, 2)
        if first.speaker != second.speaker:
            (question, rate), (answer, _) = (
                soundfile.read(u.audio.location) for u in (first, second)
            )
            recordings.append((np.append(question[: INTERVIEWER_SECONDS * rate], answer), rate))
    return recordings


def run(speech: Path, arguments: Namespace) -> None:
    """Prints the errors, the time and memory for an hour, and the recordings that are refused."""
    system, work = trained_system(arguments), fresh(arguments.work / "conversations")
    plain = evaluation_sets(speech, arguments)["plain"]
    talks = plain.with_name("conversations")
    diarising = svtool("diarise", system, talks, work / "found.rttm")
    heading = [
        "confusion (%)",
        "missed (%)",
        "false alarm (%)",
        "right number of speakers",
        "seconds",
    ]
    errors = diarisation_errors(talks / "reference.rttm", work / "found.rttm")
    print_table(heading, [[*errors, diarising.seconds]])

    sets = {"conversations": _files(talks), "interviews": interviews(plain), "plain": _files(plain)}
    rows = [[name, noticed(system, recordings)] for name, recordings in sets.items()]
    print_table(["", "several voices"], rows)

    # The first conversations have few enough speakers for one meeting.
    samples = np.concatenate([soundfile.read(file, dtype="int16")[0] for file in _files(talks)[:3]])
    rate = soundfile.info(_files(talks)[0]).samplerate
    soundfile.write(work / "hour.wav", np.resize(samples, HOUR_SECONDS * rate), rate)
    hour = svtool("diarise", system, work / "hour.wav", work / "hour.rttm", "--json")
    found = len(json.loads(hour.output)["speakers"])
    turns = read_rttm(talks / "reference.rttm")
    repeated = sorted({turn.recording for turn in turns})[:3]
    speakers = len({turn.speaker for turn in turns if turn.recording in repeated})
    print_table(
        ["", "seconds", "peak (MiB)", "speakers", "found"],
        [["an hour", hour.seconds, hour.peak_mib, speakers, found]],
    )

"""Kaldi's error rates, given the audio and the perturbed copies that `svtool train` trains on."""

import json
from argparse import Namespace
from itertools import chain
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.against_kaldi import KALDI_SCRIPT
from benchmarks.conditions import evaluation_sets
from benchmarks.timing import fresh, print_table, svtool, timed, write_lists
from svtool import api
from svtool.compute.threads import thread_map, using_threads
from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance, read_data
from svtool.corpus.signal import Signal
from svtool.pipeline.audio_reader import AudioReader
from svtool.pipeline.augmentation import augmenter_of, perturbed
from svtool.pipeline.training_data import TrainingData
from svtool.system.copies import CopyPlanner
from svtool.system.plan import TELEPHONE_RATE, WIDE_BAND_RATE, BandPlan, Plan, Sizes, read_plan

COMPONENTS, RANK = 128, 200
# The sets that each band's Kaldi system is tested on.
TESTED = {
    WIDE_BAND_RATE: ("eval", "eval-channel"),
    TELEPHONE_RATE: ("phone-mixed", "phone-both"),
}
OPTIONS = api.TrainOptions()


def _save(folder: Path, name: str, speaker: str, signal: Signal, rate: int) -> Utterance:
    samples, wav = np.concatenate(list(signal.blocks(rate))), folder / f"{name}.wav"
    soundfile.write(wav, samples / max(1, np.abs(samples).max()), rate)
    return Utterance(name, speaker, Audio(str(wav)))


def _write_training_set(
    data: TrainingData, plan: Plan, band: BandPlan, rate: int, folder: Path
) -> None:
    """Each recording's speech, and the copies of it that the band's branch trains on."""
    planner = CopyPlanner(plan, band, data.speech_seconds, OPTIONS.seed)
    planned = planner.all_copies(data.utterances, folds=[])
    augmenter = augmenter_of(OPTIONS, rate, band.channels)

    def save_all(utterance: Utterance) -> list[Utterance]:
        speech = data.surveys[utterance.id].speech.signal()
        copies = perturbed(augmenter, speech, planned.get(utterance.id, ()))
        return [
            _save(folder, version.id, version.speaker, samples, rate)
            for version, samples in [(utterance, speech), *copies]
        ]

    write_lists(folder, chain.from_iterable(thread_map(save_all, data.utterances)))


def _write_test_set(sets: dict[str, Path], rate: int, folder: Path) -> None:
    """The sets as one, at this rate. Each id starts with its set's name."""
    saved, trials = [], []
    for name, data in sets.items():

        def save(utterance: Utterance, signal: Signal, name: str = name) -> list[Utterance]:
            return [_save(folder, f"{name}_{utterance.id}", utterance.speaker, signal, rate)]

        utterances = read_data(data)
        saved += AudioReader(rate, OPTIONS, data, len(utterances)).map(save, utterances, "copying")
        listed = map(str.split, (data / "trials").read_text().splitlines())
        lines = "".join(f"{name}_{enrol} {name}_{test} {label}\n" for enrol, test, label in listed)
        (folder / f"trials.{name}").write_text(lines)
        trials.append(lines)
    write_lists(folder, saved)
    (folder / "trials").write_text("".join(trials))


def run(speech: Path, arguments: Namespace) -> None:
    """Trains Kaldi's i-vector system for each band, and prints its PLDA's EER on that band's sets."""
    sets = evaluation_sets(speech, arguments)
    listed = read_data(speech / "train")
    plan = read_plan(None, Sizes.for_data(hours=1, recordings=len(listed)))
    store = fresh(arguments.work / "kaldi-speech") / "speech.pcm"
    with using_threads(None):
        data = TrainingData.survey(
            speech / "train", listed, OPTIONS, plan.listening, WIDE_BAND_RATE, store
        )
    rows = []
    for rate, band in ((WIDE_BAND_RATE, plan.wide), (TELEPHONE_RATE, plan.telephone)):
        work = fresh(arguments.work / "kaldi-accuracy")
        train, test = fresh(work / "train"), fresh(work / "test")
        tested = {name: sets[name] for name in TESTED[rate] if name in sets}
        with using_threads(None):
            _write_training_set(data, plan, band, rate, train)
            _write_test_set(tested, rate, test)
        peer = [KALDI_SCRIPT, train, test, work]
        timed(peer, COMPONENTS=COMPONENTS, RANK=RANK, RATE=rate)
        for name in tested:
            evaluation = svtool("eval-eer", work / "scores.plda", test / f"trials.{name}", "--json")
            rows.append([name, 100 * json.loads(evaluation.output)["eer"]])
    print_table(["set", "Kaldi's EER (%)"], rows)

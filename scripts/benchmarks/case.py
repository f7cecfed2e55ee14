"""`adapt --questioned` for studio against telephone: on half of the eval speakers, tested on the rest."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.conditions import evaluation_sets, trained_system
from benchmarks.timing import fresh, print_table, svtool, write_lists
from svtool.corpus.data import read_data, read_genders
from svtool.corpus.lists import format_rows

SPLITS = 3  # each is used both ways round
CALL = "-phone"


def run(speech: Path, arguments: Namespace) -> None:
    """Prints what `adapt` expected, and what the other speakers' trials gave, for several halves."""
    system, work = trained_system(arguments), fresh(arguments.work / "case")
    data = evaluation_sets(speech, arguments)["phone-mixed"]
    genders = read_genders(speech / "eval/spk2gender")
    utterances = [replace(each, gender=genders[each.speaker]) for each in read_data(data)]
    all_trials = [line.split() for line in (data / "trials").read_text().splitlines()]
    speaker_of = {each.id: each.speaker for each in utterances}
    vectors, adapted, trials, scores = (
        work / name for name in ("v.h5", "new.h5", "trials", "scores")
    )
    svtool("extract-vectors", system, data, vectors)

    rows, rng, speakers = [], np.random.default_rng(0), sorted(set(speaker_of.values()))
    for half in (half for _ in range(SPLITS) for half in np.split(rng.permutation(speakers), 2)):
        chosen = [each for each in utterances if each.speaker in half]
        known = write_lists(fresh(work / "known"), (u for u in chosen if not u.id.endswith(CALL)))
        calls = write_lists(fresh(work / "calls"), (u for u in chosen if u.id.endswith(CALL)))
        adapting = svtool("adapt", system, known, adapted, "--questioned", calls, "--json")
        printed = json.loads(adapting.output)

        others = [
            row for row in all_trials if not {speaker_of[row[0]], speaker_of[row[1]]} & set(half)
        ]
        trials.write_text(format_rows(others))
        svtool("score", vectors, trials, scores, "--model", adapted)
        found = json.loads(svtool("eval-eer", scores, trials, "--json").output)
        interval = "{:.2f} to {:.2f}".format(*printed["cllr_interval"])
        costs = printed["cllr_validated"], found["cllr"], found["min_cllr"]
        rows.append([printed["speakers"], interval, *(f"{cost:.3f}" for cost in costs)])
    heading = ["speakers with targets", "interval", "Cllr printed", "Cllr of the others", "minCllr"]
    print_table(heading, rows)

"""The SRE recipe, small, on two-channel µ-law SPHERE files with a different reader on each side."""

import re

import numpy as np
import soundfile
import soxr

from tests.support import CHECKOUT, SHARED, SVTOOL, process, readers, results, write

SMALL = {
    "ubm": "--components=8",
    "tvm": "--rank=16\n--iters=2",
    "plda": "--rank=6\n--residual-shrinkage=0.3",
    "jfa": "--voices=6\n--channels=3\n--channels=2\n--channels=2\n--iters=2",
    "nap": "--nap-rank=4",
    "relevance": "--theta=0.01\n--iters=3",
}
PAIRINGS = {"itv-itv": 1, "itv-tel": 4, "tel-mic": 5, "tel-tel": 6, "tel-itv": None}


def calls(part, folder, count):
    """Writes the files, and returns each side as (segment, A or B, speaker, gender, take)."""
    speakers = readers(part, count)
    genders = dict(
        line.split()
        for line in (SHARED / "librispeech" / part / "spk2gender").read_text().splitlines()
    )
    folder.mkdir(parents=True)
    names, sides = list(speakers), []
    for pair in zip(names[::2], names[1::2], strict=True):
        for take in range(6):
            heard = [soundfile.read(speakers[name][take // 3][take % 3])[0] for name in pair]
            samples = soxr.resample(
                np.column_stack([np.resize(x, 96_000) for x in heard]), 16000, 8000
            )
            segment = f"s{pair[0]}x{take}"
            soundfile.write(
                folder / f"{segment}.sph", samples.clip(-1, 1), 8000, "ULAW", format="NIST"
            )
            sides += [
                (segment, side, name, genders[name], take)
                for side, name in zip("AB", pair, strict=True)
            ]
    return sides


def build(root):
    training = calls("train", root / "my lists/sph", 24)
    recordings = "".join(
        f"{s} {root}/my lists/sph/{s}.sph\n" for s, side, *_ in training if side == "A"
    )
    write(root / "my lists/wav.scp", recordings)
    write(
        root / "my lists/segments",
        "".join(f"{s}{side} {s} 0 -1 {'AB'.index(side)}\n" for s, side, *_ in training),
    )
    write(
        root / "my lists/utt2spk", "".join(f"{s}{side} {name}\n" for s, side, name, *_ in training)
    )
    write(
        root / "my lists/spk2gender",
        "".join(f"{name} {gender}\n" for _, _, name, gender, _ in training),
    )

    sides = calls("eval", root / "data/sph", 10)
    models = {10_000 + i: side for i, side in enumerate(sides) if side[4] < 2}
    write(
        root / "data/train/short2.trn",
        "".join(f"{m} {s[0]}.sph:{s[1]}\n" for m, s in models.items()),
    )
    trials = [
        (m, own, other)
        for m, own in models.items()
        for other in sides
        if other[4] > 2 and other[3] == own[3]
    ]
    for test in ("short3", "10sec"):
        write(
            root / f"data/trials/short2-{test}.ndx",
            "".join(f"{m} {t[3]} {t[0]}.sph:{t[1]}\n" for m, _, t in trials),
        )
        key = "model_id,segment_id,channel,trial_status,1,2,3,4,5,6,7,8\n"
        for i, (model, own, other) in enumerate(trials):
            flags = ",".join("NY"[n == list(PAIRINGS.values())[i % 5]] for n in range(1, 9))
            key += f"{model},{other[0]},{other[1].lower()},{'non' * (own[2] != other[2])}target,{flags}\n"
        write(root / f"keys/NIST_SRE08_short2-{test}.trial.key", key)
    return len(trials)


def name_the_training_lists(conf):
    recipe = (CHECKOUT / "conf/sre08/recipe.conf").read_text()
    roles = re.findall(r"^--([\w-]+)= ", recipe, re.MULTILINE)
    write(conf / "recipe.conf", "".join(f"--{role}=my lists\n" for role in roles))


def test_commands_in_the_training_lists_run_only_if_allowed(tmp_path):
    root, work, conf = tmp_path / "root", tmp_path / "work", tmp_path / "conf"
    build(root)
    listing = root / "my lists/wav.scp"
    write(listing, re.sub(r" (.*)", r" cat '\1' |", listing.read_text()))
    name_the_training_lists(conf)
    command = [*SVTOOL, "recipe", "sre08", "--conf", conf, "--stop-stage=1", root, work]
    assert "--allow-commands" in process(*command, check=False).stderr
    process(*command, "--allow-commands")
    assert (work / "f/feats/train.h5").exists()


def test_the_recipe_gives_the_papers_tables(tmp_path):
    root, work, conf = tmp_path / "root", tmp_path / "work", tmp_path / "conf"
    count = build(root)
    for name, text in SMALL.items():
        write(conf / f"{name}.conf", text + "\n")
    command = [*SVTOOL, "recipe", "sre08", "--conf", conf, root, work]
    assert "names no data directory for --ubm" in process(*command, check=False).stderr
    name_the_training_lists(conf)
    process(*command)

    found = results(work)
    assert len((work / "jfa-ztnorm/short3.scores").read_text().splitlines()) == count
    for system in (
        "gmm-svm-ztnorm",
        "gmm-svm-adaptive-ztnorm",
        "jfa-ztnorm",
        "ivector-plda-snorm",
        "ivector2-plda-snorm",
    ):
        assert found[system, "10sec", "eer"] < 0.4 and found[system, "10sec", "min_dcf"] <= 0.1
        assert all(
            (system, f"short3:{part}", "eer") in found
            for part in (*PAIRINGS, "male", "female", "condition6")
        )
    assert "| paper:adpt-GS | 7.15 | 3.24 |" in (work / "table4.md").read_text()
    assert "short3:tel-itv EER" in (work / "table5.md").read_text()
    assert (
        "52"
        in process(*SVTOOL, "info", work / "f/feats/short2.h5")
        .stdout.split("dimension")[1]
        .split()[0]
    )

"""The manual's examples run, and what it says of the code is so."""

import re
import shlex
import shutil
import sys
from dataclasses import fields
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
import soundfile

from svtool import api
from svtool.archives.model_kinds import CLASSES
from svtool.commands import NAMES
from tests.sounds import by_telephone, one_sitting
from tests.support import CHECKOUT, process, save, svtool, write


def examples(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", (CHECKOUT / "docs" / page).read_text(), re.DOTALL
    )


@pytest.fixture
def readers_folder(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, part in (("voices", "train"), ("casework", "eval")):
        for name in (
            line.split()[0] for line in (trained / part / "utt2spk").read_text().splitlines()
        ):
            (session := tmp_path / folder / name[:7] / f"day{int(name[-1]) % 3}").mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy(trained / "wav" / f"{name}.wav", session)
    for take, name in enumerate(("known-1", "known-2", "questioned")):
        shutil.copy(trained / f"wav/voice02-0{take}.wav", f"{name}.wav")
    save(tmp_path / "call.wav", by_telephone(soundfile.read("questioned.wav")[0]), 8000)
    strangers = [one_sitting(voice) for voice in range(24, 28)]  # to the gallery too
    save(tmp_path / "talk.wav", np.concatenate(strangers))
    shutil.copytree("casework", "studio")
    for number, file in enumerate(sorted(Path("casework").rglob("*.wav"))):
        call = tmp_path / "calls" / file.relative_to("casework")
        save(call, by_telephone(soundfile.read(file)[0]), 8000)
        if number < 12:
            write(tmp_path / f"archive/{number}.wav", file.read_bytes())
    return tmp_path


def run_commands(page):
    lines = (line for block in examples(page, "sh") for line in block.splitlines())
    return [svtool(*shlex.split(line)[1:]) for line in lines]


def test_the_tutorial_runs(readers_folder):
    printed = run_commands("tutorial.md")
    assert any(re.search(r"matches:\n.*\n +(visitor|voice02)", str(text)) for text in printed)
    for name in ("report.html", "case.html", "talk.rttm", "matches.csv", "utt2spk"):
        assert (readers_folder / name).stat().st_size


def test_the_chain_of_stages_runs(readers_folder):
    assert float(re.search(r"eer +([\d.]+) %", run_commands("stages.md")[-1])[1]) < 30


def test_the_python_examples_run(readers_folder, system):
    shutil.copy(system, "system.h5")
    exec("\n".join(examples("python.md", "python")), names := {})
    assert names["found"].speaker == "visitor" and names["vectors"].shape == (48, 20)


def test_the_released_python_names_remain():
    released = """Accuracy Adapt Adaptation Calibrate Calibration Classify Compare Convert Det Eer
    Enrol Jfa Join Mfa Mfcc Plda Prepare Relevance Report Score Stats Subset Summary Svm Train
    Transform Trials Tvm Ubm Validate Vector Voices"""
    names = {f"{name}Options" for name in released.split()} | {"Decision", "Identifying", "Reading"}
    assert names <= set(api.__all__)


def test_every_command_is_a_python_function():
    assert {name.replace("-", "_") for name in NAMES} <= set(api.__all__)


@pytest.mark.parametrize("derived", ["docs/commands.md", "svtool/api.pyi"])
def test_what_is_derived_from_the_commands_is_current(tmp_path, derived):
    process(sys.executable, CHECKOUT / "scripts/reference.py", tmp_path)
    assert (tmp_path / derived).read_text() == (CHECKOUT / derived).read_text()


@pytest.mark.parametrize(
    "kind", sorted(CLASSES.keys() - {"frontend", "vector-settings", "listening"})
)
def test_the_formats_page_lists_each_models_members(kind):
    row = re.search(
        rf"^\| `{kind}` \|(.*)", (CHECKOUT / "docs/formats.md").read_text(), re.MULTILINE
    )[1]
    assert re.findall(r"`(\w+)`", row) == [
        spec.name for spec in fields(resolve_name(CLASSES[kind]))
    ]


def test_links_lead_somewhere():
    for page in (CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")):
        assert [
            link
            for link in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
            if not (page.parent / link).exists()
        ] == []

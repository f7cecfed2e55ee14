"""The benchmark runs beside Kaldi on LibriSpeech as it is downloaded."""

import os
import re
import shutil
import sys

from tests.support import CHECKOUT, process, require_program


def test_the_official_layout_gives_both_toolkits_times_and_errors(librispeech, tmp_path):
    require_program("ivector-extract")
    for part, subset in (("train", "dev-clean"), ("eval", "test-clean")):
        for file in (librispeech / part).rglob("*.flac"):
            speaker, chapter, _ = file.stem.split("-")
            folder = tmp_path / "LibriSpeech" / subset / speaker / chapter
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder)
    sizes = ["--components", 8, "--rank", 20]
    folders = [
        "--librispeech",
        tmp_path,
        "--shared",
        tmp_path / "none",
        "--work",
        tmp_path / "work",
    ]
    environment = os.environ | {"PYTHONPATH": str(CHECKOUT / "scripts"), "LDA_DIM": "15"}
    done = process(sys.executable, "-m", "benchmarks", "kaldi", *sizes, *folders, env=environment)
    assert "| total |" in done.stdout
    eers = re.search(r"Kaldi ([\d.]+) %.*svtool ([\d.]+) %", done.stdout).groups()
    assert max(map(float, eers)) < 45
    assert (tmp_path / "work/official/speech/phone-both/trials").exists()

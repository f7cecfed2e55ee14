"""validate-data, alone and in a recipe."""

import json
import shutil

import soundfile
import soxr

from svtool.corpus.data import read_data
from tests.support import SVTOOL, attempt, process, refusal, save, svtool, write


def test_every_problem_is_found_in_one_pass_and_fixed_in_a_copy(trained, tmp_path):
    voices = [soundfile.read(trained / f"wav/voice00-0{n}.wav")[0] for n in range(4)]
    save(tmp_path / "good.wav", voices[0])
    save(tmp_path / "copy.flac", voices[0])
    save(tmp_path / "narrow.wav", soxr.resample(voices[1], 2, 1), 8000)
    save(tmp_path / "anonymous.wav", voices[2])
    save(tmp_path / "disputed1.wav", voices[3])
    save(tmp_path / "disputed2.wav", voices[3])
    save(tmp_path / "empty.wav", voices[0][:0])
    write(tmp_path / "cut.wav", (tmp_path / "good.wav").read_bytes()[:9000])
    write(tmp_path / "junk.wav", "junk")
    files = {path.stem: path for path in tmp_path.iterdir()}
    files["z-copy"] = files.pop("copy")
    write(tmp_path / "data/wav.scp", "".join(f"{name} {path}\n" for name, path in files.items()))
    speakers = {name: "a" for name in files if name != "anonymous"}
    speakers["ghost"] = "a"
    speakers["disputed2"] = "b"
    write(
        tmp_path / "data/utt2spk",
        "".join(f"{name} {speaker}\n" for name, speaker in speakers.items()),
    )

    status, out, _ = attempt("validate-data", tmp_path / "data", "--json")
    report = json.loads(out)
    expected = {
        "z-copy": "duplicate of good",
        "anonymous": "no speaker",
        "empty": "empty",
        "cut": "truncated",
        "junk": "unreadable",
        "ghost": "no audio",
        "disputed1": "another speaker",
        "disputed2": "another speaker",
    }
    assert status == 1 and {row["id"] for row in report["problems"]} == expected.keys()
    assert all(expected[row["id"]] in row["problem"] for row in report["problems"])
    assert report["mixed_rates"] and report["sample_rates"] == {"16000 Hz": 1, "8000 Hz": 1}

    svtool("validate-data", tmp_path / "data", "--fix", tmp_path / "clean")
    assert [u.id for u in read_data(tmp_path / "clean")] == ["good", "narrow"]
    assert svtool("validate-data", tmp_path / "clean", "--json")["problems"] == []
    assert "also an input" in refusal(
        "validate-data", tmp_path / "data", "--fix", tmp_path / "data"
    )


def test_a_recipe_stops_before_it_trains_on_an_evaluation_speaker(librispeech, tmp_path):
    root = shutil.copytree(librispeech, tmp_path / "root")
    leaked = sorted((root / "eval").iterdir())[0]
    shutil.copytree(leaked, root / "train" / leaked.name)
    done = process(*SVTOOL, "recipe", "librispeech", root, tmp_path / "work", check=False)
    assert done.returncode and f"its speaker, {leaked.name}, is also in" in done.stderr
    assert not (tmp_path / "work/feats").exists()

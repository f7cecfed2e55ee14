"""Many recordings at once: `identify` on folders, `cluster`, and large galleries."""

import csv
import shutil

import numpy as np
import pytest
import soundfile
from sklearn.metrics import adjusted_rand_score

from svtool import api
from svtool.corpus.data import read_data
from svtool.corpus.lists import read_map
from svtool.system import grouping, search
from tests.sounds import by_telephone, one_sitting, without_speech
from tests.support import refusal, save, svtool, write


@pytest.fixture
def wav(trained):
    return lambda voice, take: trained / f"wav/voice{voice:02}-{take:02}.wav"


@pytest.fixture
def gallery(system, wav, tmp_path):
    for voice, name in ((2, "=1+1"), (5, "five")):
        svtool("enrol", system, wav(voice, 0), wav(voice, 1), tmp_path / "g.h5", "--speaker", name)
    return tmp_path / "g.h5"


@pytest.fixture
def folder(tmp_path):
    """Two usable recordings, and one of each kind that is not."""
    two, five = one_sitting(2), one_sitting(5)
    save(tmp_path / "calls/@two.wav", two)
    save(tmp_path / "calls/five.wav", by_telephone(five), 8000)
    save(tmp_path / "calls/both.wav", np.append(two, five))
    save(
        tmp_path / "calls/sides.wav", np.column_stack([np.r_[two, 0 * five], np.r_[0 * two, five]])
    )
    save(tmp_path / "calls/hum.wav", without_speech("hum"))
    write(tmp_path / "calls/broken.wav", b"RIFF and no more")
    return tmp_path / "calls"


CAUSES = {
    "both": "several voices",
    "sides": "--channel",
    "hum": "no speech",
    "broken": "truncated",
}


@pytest.mark.parametrize("as_files", [False, True])
def test_a_bad_file_costs_only_its_row(system, gallery, folder, as_files):
    sources = sorted(folder.iterdir()) if as_files else [folder]
    found = svtool("identify", system, gallery, *sources, "--json")
    rows = {
        row["recording"].split("/")[-1].removesuffix(".wav"): row for row in found["recordings"]
    }
    assert (found["identified"], found["unusable"], len(rows)) == (2, 4, 6)
    assert all(cause in rows[name]["error"] for name, cause in CAUSES.items())
    for name, speaker in (("@two", "=1+1"), ("five", "five")):
        alone = svtool("identify", system, gallery, folder / f"{name}.wav", "--json")
        assert rows[name]["speaker"] == alone["speaker"] == speaker
        assert rows[name]["matches"] == [pytest.approx(each, abs=1e-3) for each in alone["matches"]]


@pytest.mark.parametrize(("name", "delimiter"), [("table.csv", ","), ("table.tsv", "\t")])
def test_the_table_has_no_formula_and_replaces_only_its_like(
    system, gallery, folder, wav, tmp_path, name, delimiter
):
    shutil.copy(wav(17, 0), folder / "stranger.wav")
    arguments = "identify", system, gallery, folder, "--table", tmp_path / name
    for _ in range(2):
        svtool(*arguments)
    with (tmp_path / name).open() as file:
        rows = {row["recording"]: row for row in csv.DictReader(file, delimiter=delimiter)}
    assert rows["'@two"]["speaker"] == rows["'@two"]["match_1"] == "'=1+1"
    assert float(rows["five"]["llr_1"]) > 0 > float(rows["five"]["llr_2"])
    assert rows["stranger"]["speaker"] == "nobody" and not rows["hum"]["speaker"]
    write(tmp_path / name, "my notes\n")
    assert "--force" in refusal(*arguments)
    assert "also an input" in refusal(*arguments[:-1], gallery, "--force")


def test_nothing_usable_is_an_error_and_python_takes_one_path_as_before(system, gallery, folder):
    assert "no speech" in refusal(
        "identify", system, gallery, folder / "hum.wav", folder / "gone.wav"
    )
    found = api.identify(system, gallery, folder / "five.wav", api.Identifying(top=1))
    assert found["speaker"] == "five" and len(found["matches"]) == 1


def test_a_shortlist_gives_the_answer_of_the_whole_gallery(
    trained, system, wav, tmp_path, monkeypatch
):
    gallery = tmp_path / "gallery.h5"
    svtool("enrol", system, trained / "train", trained / "eval", gallery)
    call = save(tmp_path / "call.wav", by_telephone(soundfile.read(wav(8, 0))[0]), 8000)
    svtool("enrol", system, call, gallery, "--speaker=caller")
    arguments = "identify", system, gallery, wav(2, 0), wav(8, 1), call, "--top=1", "--json"
    whole = svtool(*arguments)["recordings"]
    for name, size in (("MOST_SCORED", 10), ("SHORTLIST", 5), ("SAMPLED", 8)):
        monkeypatch.setattr(search, name, size)
    for exact, short in zip(whole, svtool(*arguments)["recordings"], strict=True):
        assert short["matches"] == [pytest.approx(exact["matches"][0], abs=0.02)]
        assert short["probability_of_nobody"] == pytest.approx(
            exact["probability_of_nobody"], abs=0.02
        )


def agreement(trained, utt2spk):
    truth, found = (
        read_map(path, "utterance", "speaker") for path in (trained / "eval/utt2spk", utt2spk)
    )
    return adjusted_rand_score(list(truth.values()), [found[name] for name in truth])


def test_audio_vectors_and_neighbourhoods_give_the_speakers(trained, system, tmp_path, monkeypatch):
    vectors = tmp_path / "vectors.h5"
    svtool("extract-vectors", system, trained / "eval", vectors)
    found = svtool("cluster", system, trained / "eval", tmp_path / "of-audio", "--json")
    svtool("cluster", system, vectors, tmp_path / "of-vectors")
    assert (tmp_path / "of-audio").read_text() == (tmp_path / "of-vectors").read_text()
    whole = agreement(trained, tmp_path / "of-audio")
    assert whole > 0.4 and found["threshold"] == 0
    for threshold, count in ((-1e6, 1), (1e6, found["recordings"])):
        strict = svtool(
            "cluster", system, vectors, tmp_path / "other", "--threshold", threshold, "--json"
        )
        assert strict["clusters"] == count

    monkeypatch.setattr(grouping, "EXACT_UP_TO", 10)
    monkeypatch.setattr(grouping, "NEIGHBOURHOOD", 16)
    svtool("cluster", system, vectors, tmp_path / "in-parts")
    assert agreement(trained, tmp_path / "in-parts") > whole - 0.1


def test_clusters_label_a_data_directory_but_replace_no_labels(trained, system, wav, tmp_path):
    files = [wav(2, 0), wav(2, 1), wav(5, 0), save(tmp_path / "hum.wav", without_speech("hum"))]
    data = write(tmp_path / "data/wav.scp", "".join(f"{f.stem} {f}\n" for f in files)).parent
    for _ in range(2):
        assert svtool("cluster", system, data, data / "utt2spk", "--json")["unusable"] == 1
    speakers = [utterance.speaker for utterance in read_data(data)]
    assert speakers == ["unusable1", "cluster1", "cluster1", "cluster2"]
    labelled = shutil.copytree(trained / "eval", tmp_path / "labelled")
    (labelled / "spk2utt").unlink()
    assert "also an input" in refusal("cluster", system, labelled, labelled / "utt2spk", "--force")

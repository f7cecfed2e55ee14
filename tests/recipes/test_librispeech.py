import shutil

from tests.support import SVTOOL, process, results, write

SYSTEMS = "gsv-cosine,ivector-plda,mfalv-plda"


def small_conf(folder):
    for name, text in {
        "ubm": "--components=16",
        "tvm": "--rank=30",
        "mfa": "--rank=5",
        "jfa": "--voices=10\n--channels=10",
        "nap": "--nap-rank=5",
    }.items():
        write(folder / f"{name}.conf", text + "\n")
    return folder


def made(log):
    return [line.split(": ")[1] for line in log.splitlines() if line.endswith((".h5", ".scores"))]


def test_real_speech_goes_to_error_rates_and_a_rerun_does_only_what_changed(librispeech, tmp_path):
    work, conf = tmp_path / "work", small_conf(tmp_path / "conf")
    command = [
        *SVTOOL,
        "recipe",
        "librispeech",
        "--conf",
        conf,
        "--systems",
        SYSTEMS,
        librispeech,
        work,
    ]
    assert {name.split("/")[0] for name in made(process(*command, "--stop-stage", 1).stderr)} == {
        "feats"
    }
    assert not (work / "results.tsv").exists()

    assert process(*command).stdout == (work / "results.tsv").read_text()
    assert all(results(work)[system, "eval", "eer"] < 0.3 for system in SYSTEMS.split(","))
    assert made(process(*command).stderr) == []

    write(conf / "tvm.conf", "--rank=20\n")
    assert made(process(*command, "--stage", 4).stderr) == []
    redone = made(process(*command).stderr)
    assert (
        redone[0] == "tvm.h5" and len(redone) > 4 and all("ivector" in name for name in redone[1:])
    )


def test_the_official_layout_gives_the_same_lists(librispeech, tmp_path):
    for part, subset in (("train", "train-clean-100"), ("eval", "test-clean")):
        for file in (librispeech / part).glob("*/*.flac"):
            folder = tmp_path.joinpath("LibriSpeech", subset, *file.name.split("-")[:2])
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, folder)
    speakers = sorted(path.name for path in (librispeech / "eval").iterdir())
    table = "".join(
        f"{name:5}| {'FM'[i % 2]} | test-clean | 8.0 | A | B\n" for i, name in enumerate(speakers)
    )
    write(tmp_path / "LibriSpeech/SPEAKERS.TXT", ";ID |SEX| SUBSET |MINUTES| NAME\n" + table)
    for name, root in (("official", tmp_path), ("flat", librispeech)):
        process(*SVTOOL, "prepare", "librispeech", root, tmp_path / name)
    for name in ("train/utt2spk", "eval/utt2spk", "probe/utt2spk"):
        assert (tmp_path / "official" / name).read_text() == (tmp_path / "flat" / name).read_text()
    for line in (tmp_path / "official/eval/trials").read_text().splitlines():
        a, b, label = (word.split("-") for word in line.split())
        assert a[1] != b[1] and (a[0] == b[0]) == (label == ["target"])
        assert speakers.index(a[0]) % 2 == speakers.index(b[0]) % 2


def test_the_second_papers_systems_run_with_long_and_short_tests(librispeech, tmp_path):
    conf, work = small_conf(tmp_path / "conf"), tmp_path / "work"
    write(conf / "eval.conf", "--bootstrap=20\n")
    process(
        *SVTOOL, "recipe", "librispeech", "--study", "comparison", "--conf", conf, librispeech, work
    )
    found = results(work)
    for system in (
        "gsv-cosine",
        "gmm-ubm",
        "gmm-svm",
        "gmm-svm-adaptive",
        "jfa",
        "jfa-ztnorm",
        "ivector-htplda-snorm",
    ):
        assert all(found[system, name, "eer"] < 0.3 for name in ("eval", "long-long", "long-short"))
        assert found[system, "eval", "eer_low"] <= found[system, "eval", "eer_high"]
    assert (work / "figures/det-long-short.png").exists() and "| jfa-ztnorm |" in (
        work / "table.md"
    ).read_text()

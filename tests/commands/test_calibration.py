import os
from html.parser import HTMLParser

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import draws
from tests.support import process, refusal, require_program, scores, svtool, write

RNG = np.random.default_rng(0)
COUNT = 40_000
TARGETS = np.arange(COUNT) % 4 == 0


def true_llrs(strength):
    """Gaussian scores that are their own log-likelihood ratios."""
    return RNG.normal(np.where(TARGETS, strength, -strength), np.sqrt(2 * strength))


def listed(path, values):
    return write(path, "".join(f"e{i} t{i} {value}\n" for i, value in enumerate(values)))


@pytest.fixture
def trials(tmp_path):
    return listed(tmp_path / "trials", np.where(TARGETS, "target", "nontarget"))


@pytest.mark.parametrize("prior", [0.5, 0.05])
def test_independent_systems_are_fused_to_the_sum_of_their_ratios(tmp_path, trials, prior):
    first = true_llrs(2)
    second = true_llrs(1)
    files = listed(tmp_path / "a", 5 * first + 30), listed(tmp_path / "b", second / 100)
    write(files[1], "".join(reversed(files[1].read_text().splitlines(keepends=True))))
    svtool("train-calibration", *files, trials, tmp_path / "fusion.h5", "--prior", prior)
    svtool("calibrate", tmp_path / "fusion.h5", *files, tmp_path / "llrs")
    assert_allclose(scores(tmp_path / "llrs"), first + second, atol=0.35)
    assert "trained on 2 score files" in refusal(
        "calibrate", tmp_path / "fusion.h5", files[0], tmp_path / "llrs"
    )


def test_durations_mend_what_one_scale_cannot(tmp_path, trials):
    short = RNG.random(COUNT) < 0.5
    ideal = true_llrs(np.where(short, 0.5, 4))
    raw = listed(tmp_path / "raw", np.where(short, 6 * ideal - 3, ideal))
    lengths = "".join(f"{side}{i} {1 if s else 30}\n" for i, s in enumerate(short) for side in "et")
    durations = ["--durations", write(tmp_path / "utt2dur", lengths)]
    svtool("train-calibration", raw, trials, tmp_path / "model.h5", *durations)
    svtool("calibrate", tmp_path / "model.h5", raw, tmp_path / "llrs", *durations)
    assert draws.relative_error(scores(tmp_path / "llrs"), ideal) < 0.04
    assert "with --durations" in refusal("calibrate", tmp_path / "model.h5", raw, tmp_path / "llrs")


def test_an_adapted_plda_scores_the_same_vectors(trained, tmp_path):
    vectors = trained / "eval.ivector.h5"
    svtool("adapt-plda", trained / "plda.h5", vectors, tmp_path / "adapted.h5")
    svtool(
        "score",
        vectors,
        trained / "eval/trials",
        tmp_path / "scores",
        "--model",
        tmp_path / "adapted.h5",
    )
    assert 0.5 < np.corrcoef(scores(tmp_path / "scores"), scores(trained / "scores"))[0, 1] < 0.9999


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags = []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))


def test_the_report_stands_alone_and_keeps_ids_as_text(trained, tmp_path):
    require_program("chromium")
    for source in (trained / "scores", trained / "eval/trials"):
        write(tmp_path / source.name, source.read_text().replace("voice", "<script>声&"))
    files = tmp_path / "scores", tmp_path / "trials"
    svtool(
        "report",
        *files,
        tmp_path / "r.html",
        "--model",
        trained / "plda.h5",
        "--title",
        "<b>Case",
        "--bootstrap",
        50,
    )
    quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    quiet += " --disable-component-update --disable-sync"
    if os.geteuid() == 0:
        quiet += " --no-sandbox"
    page = process(
        "chromium",
        *quiet.split(),
        f"--user-data-dir={tmp_path}/profile",
        "--dump-dom",
        tmp_path / "r.html",
    ).stdout
    tags = Tags(page).tags
    assert not {"script", "b", "link"} & {tag for tag, _ in tags}
    assert "&lt;script&gt;声&amp;" in page
    assert [attrs["src"][:15] for tag, attrs in tags if tag == "img"] == ["data:image/png;"] * 5
    assert f"{100 * svtool('eval-eer', *files, '--json')['eer']:.2f} %" in page
    assert svtool("info", trained / "plda.h5", "--json")["fingerprint"] in page
    assert str(trained) not in page

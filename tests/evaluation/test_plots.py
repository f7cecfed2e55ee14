"""What the Tippett and ECE plots draw."""

import numpy as np
import pytest

from svtool.evaluation.detection import Roc
from svtool.evaluation.plotting import new_figure
from svtool.evaluation.score_plots import draw_cross_entropy, draw_tippett
from tests.support import svtool, write

TARGETS = np.arange(4000) < 1000
LLRS = np.where(TARGETS, 2, -2) + 2 * np.random.default_rng(0).normal(size=4000)


def test_the_tippett_curves_cross_at_the_eer_and_show_the_misleading_shares():
    (axes,) = new_figure().axes
    draw_tippett(axes, LLRS[TARGETS], LLRS[~TARGETS], marked=np.log(100))
    same, different, _, marked = axes.lines
    places = np.linspace(-1, 1, 201)
    rising, falling = (np.interp(places, *line.get_data()) for line in (same, different))
    crossing = rising[np.abs(rising - falling).argmin()]
    assert crossing == pytest.approx(100 * Roc.of(LLRS, TARGETS).eer, abs=1)
    misleading = 100 * np.mean(LLRS[TARGETS] < 0), 100 * np.mean(LLRS[~TARGETS] > 0)
    assert (rising[100], falling[100]) == pytest.approx(misleading, abs=0.2)
    assert marked.get_xdata()[0] == pytest.approx(2)


def test_the_ece_curves_follow_the_formula():
    (axes,) = new_figure().axes
    roc = Roc.of(LLRS + 1, TARGETS)
    draw_cross_entropy(axes, roc)
    assert [np.interp(0, *line.get_data()) for line in axes.lines] == pytest.approx(
        [roc.cllr, roc.min_cllr, 1], abs=1e-3
    )
    odds = 10 * np.exp(LLRS + 1)
    bits = 10 * np.log2(1 + 1 / odds[TARGETS]).mean() + np.log2(1 + odds[~TARGETS]).mean()
    assert np.interp(1, *axes.lines[0].get_data()) == pytest.approx(bits / 11, abs=1e-3)


@pytest.mark.parametrize(("offset", "is_said"), [(0, False), (8, True)])
def test_a_report_says_when_cllr_is_above_1(tmp_path, offset, is_said):
    labels = np.where(TARGETS, "target", "nontarget")
    trials = write(
        tmp_path / "trials", "".join(f"a{n} b{n} {each}\n" for n, each in enumerate(labels))
    )
    scores = write(
        tmp_path / "scores", "".join(f"a{n} b{n} {llr + offset}\n" for n, llr in enumerate(LLRS))
    )
    svtool("report", scores, trials, tmp_path / "report.html", "--bootstrap=0")
    assert ("which is above 1" in (tmp_path / "report.html").read_text()) == is_said

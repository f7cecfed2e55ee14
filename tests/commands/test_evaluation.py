import pytest

from tests.support import refusal, svtool, write

TRIALS = "a x target\na y nontarget\nb x nontarget\nb y target\nb z nontarget\n"
SCORES = "b z 0\nb y 1\nb x 2\na y 3\na x 4\n"


def test_rates_are_given_by_gender_and_by_condition(tmp_path):
    files = write(tmp_path / "scores", SCORES), write(tmp_path / "trials", TRIALS)
    conditions = write(tmp_path / "conditions", "a x easy one\nb y easy\nb z easy\nb x\n")
    found = svtool(
        "eval-eer",
        *files,
        "--conditions",
        conditions,
        "--genders",
        write(tmp_path / "g", "a f\nb m\n"),
        "--json",
    )
    rows = {
        row["condition"]: (row["eer"], row["targets"], row["nontargets"])
        for row in found["conditions"]
    }
    assert rows == {
        "female": (0, 1, 1),
        "male": (pytest.approx(1 / 3), 1, 2),
        "easy": (0, 2, 1),
        "one": (None, 1, 0),
    }


@pytest.mark.parametrize(
    ("costs", "least"), [("voxceleb", 0.005), ("sre08", 0.05), ("sre10", 0.0005)]
)
def test_costs_have_names(tmp_path, costs, least):
    command = (
        "eval-eer",
        write(tmp_path / "scores", SCORES),
        write(tmp_path / "trials", TRIALS),
        "--json",
    )
    assert svtool(*command, "--costs", costs, "--no-normalise")["min_dcf"] == pytest.approx(least)
    assert svtool(*command, "--costs", costs)["min_dcf"] == pytest.approx(0.5)


def test_a_det_plot_takes_any_label_as_text(trained, tmp_path):
    inputs = trained / "scores", trained / "scores", trained / "eval/trials"
    svtool(
        "plot-det", *inputs, tmp_path / "det.svg", "--label", r"$\nonsense$", "--label", "_hidden"
    )
    assert "_hidden (" in (tmp_path / "det.svg").read_text()
    assert "of its own" in refusal("plot-det", *inputs, tmp_path / "det.png")

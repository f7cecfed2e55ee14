import pytest

from tests.support import refusal, svtool, write

TRIALS = "a x target\na y nontarget\nb x nontarget\nb y target\nb z nontarget\n"
SCORES = "b z 0\nb y 1\nb x 2\na y 3\na x 4\n"


@pytest.fixture
def scores(tmp_path):
    return write(tmp_path / "scores", SCORES)


@pytest.fixture
def trials(tmp_path):
    return write(tmp_path / "trials", TRIALS)


def test_rates_are_given_by_gender_and_by_condition(scores, trials, tmp_path):
    conditions = write(tmp_path / "conditions", "a x easy one\nb y easy\nb z easy\nb x\n")
    genders = write(tmp_path / "genders", "a f\nb m\n")
    result = svtool(
        "eval-eer", scores, trials, "--conditions", conditions, "--genders", genders, "--json"
    )
    rows = {
        row["condition"]: (row["eer"], row["targets"], row["nontargets"])
        for row in result["conditions"]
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
def test_costs_have_names(scores, trials, costs, least):
    command = ["eval-eer", scores, trials, "--json"]
    assert svtool(*command, "--costs", costs, "--no-normalise")["min_dcf"] == pytest.approx(least)
    assert svtool(*command, "--costs", costs)["min_dcf"] == pytest.approx(0.5)


def test_a_det_plot_takes_any_label_as_text(trained, tmp_path):
    inputs = trained / "scores", trained / "scores", trained / "eval/trials"
    svtool(
        "plot-det", *inputs, tmp_path / "det.svg", "--label", r"$\nonsense$", "--label", "_hidden"
    )
    assert "_hidden (" in (tmp_path / "det.svg").read_text()
    assert "of its own" in refusal("plot-det", *inputs, tmp_path / "det.png")


def test_json_results_become_a_table_with_a_set_for_each_condition(tmp_path):
    write(
        tmp_path / "plda.json",
        '{"eer": 0.1, "eer_interval": [0.05, 0.2], "min_dcf": 0.5,'
        ' "conditions": [{"condition": "male", "eer": 0.25, "min_dcf": null}]}',
    )
    index = write(tmp_path / "index", "my_plda eval plda.json\n")
    svtool("tabulate", index, tmp_path / "results.tsv")
    svtool("summarise", tmp_path / "results.tsv", tmp_path / "table.md")
    heading, _, row = (tmp_path / "table.md").read_text().strip().splitlines()
    assert "| eval minDCF × 100 | eval:male EER (%) |" in heading
    assert row == r"| my\_plda | 10.00 [5.0, 20.0] | 50.00 | 25.00 |  |"


def test_a_studys_summary_gives_the_least_beta_of_those_with_the_least_error(tmp_path):
    lines = [
        f"gsv-plda-beta{beta} eval accuracy {accuracy}\ngsv-plda-beta{beta} eval trials 100\n"
        for beta, accuracy in ((10, 0.9), (1, 0.9), (0.1, 0.8))
    ]
    svtool("plot-study", write(tmp_path / "results.tsv", "".join(lines)), tmp_path / "figures")
    assert "| gsv | 10.00 at β 1 |" in (tmp_path / "figures/summary.md").read_text()

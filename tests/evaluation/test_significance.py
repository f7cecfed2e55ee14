import pytest

from svtool.evaluation import significance


def test_the_papers_difference_is_significant_only_on_the_test_trials():
    assert significance.proportions_test(0.0951, 0.0883, 37_720)["significant"]
    assert not significance.proportions_test(0.0951, 0.0883, 5_730)["significant"]


@pytest.mark.parametrize("baseline", [0.01, 0.21, 0.45])
def test_the_least_significant_difference_has_a_p_of_five_percent(baseline):
    worse = baseline + significance.least_significant_difference(baseline, 1200)
    assert significance.proportions_test(baseline, worse, 1200)["p_value"] == pytest.approx(0.05)

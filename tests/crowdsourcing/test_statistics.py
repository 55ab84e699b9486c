import numpy as np
import pytest
from scipy import stats

from parlai_internal.crowdsourcing.statistics import alpha, estimate, kappa


def test_kappa_matches_the_worked_example_in_wikipedias_article_on_it():
    rows = ["0 0 0 0 14", "0 2 6 4 2", "0 0 3 5 6", "0 3 9 2 0", "2 2 8 1 1"]
    rows += ["7 7 0 0 0", "3 2 6 3 0", "2 5 3 2 2", "6 5 2 1 0", "0 2 2 3 7"]
    units = [np.repeat(range(5), list(map(int, row.split()))).tolist() for row in rows]
    assert kappa([*units, [1], [1, 2]]) == (pytest.approx(0.210, abs=5e-4), 10)


def test_alpha_matches_krippendorffs_ordinal_example():
    """From "Computing Krippendorff's Alpha-Reliability" (2011): four observers, twelve units, values missing."""
    units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
    assert alpha([list(map(int, unit)) for unit in units]) == pytest.approx(0.815, abs=5e-4)


@pytest.mark.parametrize("units", [[], [[1], [2]], [[3, 3], [3, 3], [1]]])
def test_agreement_without_repeats_or_variety_is_undefined(units):
    assert kappa(units)[0] is None and alpha(units) is None


def test_intervals_hold_their_level_when_raters_and_items_both_matter():
    chance, covered, naive = np.random.default_rng(0), 0, 0
    raters, items = (grid.ravel() for grid in np.meshgrid(range(5), range(20)))
    for _ in range(200):
        values = chance.normal(size=5)[raters] + chance.normal(size=20)[items] + chance.normal(size=100)
        covered += estimate(values, raters, items)["p"] > 0.05
        naive += stats.ttest_1samp(values, 0).pvalue > 0.05
    assert 184 <= covered <= 199 and naive < 130


def test_one_raters_difference_is_the_paired_t_test():
    chance = np.random.default_rng(0)
    second = 5 * chance.normal(size=30)
    first = second + 0.2 + 0.4 * chance.normal(size=30)
    found = estimate([*first, *second], ["r"] * 60, [*range(30)] * 2, [True] * 30 + [False] * 30)
    low, high = stats.ttest_rel(first, second).confidence_interval()
    assert (found["low"], found["high"]) == pytest.approx((low, high), abs=0.003)
    assert estimate([2, 2, 2], "abc", "xyz")["low"] is None and estimate([1, 2], "ab", "xx")["low"] is None

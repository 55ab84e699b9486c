import numpy as np
import pytest

from parlai_internal.evaluation.bootstrap import Bootstrap, Estimate, Scale, holm


def mean(sums):
    return sums[:, 0] / sums[:, 1]


def estimates(chance, conversations, shift=0.0):
    """Two models' scores around a true mean of 5; turns of one conversation move together."""
    owners = np.repeat(np.arange(conversations), chance.integers(5, 15, conversations))
    shared = 5 + chance.normal(size=conversations)[owners]
    bootstrap = Bootstrap(owners)
    for offset in (0, shift):
        scores = shared + offset + chance.normal(0, 0.2, conversations)[owners] + chance.normal(0, 0.3, len(owners))
        yield bootstrap.estimate(np.column_stack([scores, np.ones(len(owners))]), mean)


@pytest.mark.parametrize("conversations", [3, 60])
def test_intervals_cover_a_known_mean_and_tests_err_about_one_time_in_twenty(conversations):
    chance = np.random.default_rng(0)
    trials = [list(estimates(chance, conversations)) for _ in range(600)]
    covered = np.mean([first.interval()[0] <= 5 <= first.interval()[1] for first, _ in trials])
    false_alarms = np.mean([first.against(second)["p"] < 0.05 for first, second in trials])
    assert 0.92 <= covered <= 0.975 and 0.025 <= false_alarms <= 0.08


def test_pairing_finds_a_difference_that_the_intervals_hide():
    first, second = estimates(np.random.default_rng(1), 60, shift=0.25)
    assert first.interval()[1] > second.interval()[0]
    assert first.against(second)["high"] < 0 and first.against(second)["p"] < 0.001


@pytest.mark.parametrize("scale", [Scale(), Scale(0, 100)])
def test_few_conversations_give_a_score_and_its_lead_over_zero_one_interval(scale):
    bootstrap = Bootstrap(np.arange(3))
    score, zero = (bootstrap.estimate(np.c_[one, np.ones(3)], mean, scale) for one in ([0.3, 15, 20], np.zeros(3)))
    lead = score.against(zero)
    assert (lead["low"], lead["high"]) == pytest.approx(score.interval())
    assert scale.least <= lead["low"] <= 0 and lead["p"] > 0.05


def test_perplexities_are_held_to_their_ratio():
    def perplexity(sums):
        return np.exp(mean(sums))

    bootstrap, losses, scale = Bootstrap(np.arange(4)), np.array([3, 4, 5, 6]), Scale(least=1, logarithmic=True)
    good, bad = (bootstrap.estimate(np.c_[one, np.ones(4)], perplexity, scale) for one in (losses, 1.1 * losses + 4))
    low, high = good.interval()
    assert low > 1 and high / good.value == pytest.approx(good.value / low)
    lead, lag = good.against(bad), bad.against(good)
    assert lead["low"] < lead["value"] < lead["high"] < 0 and lead["p"] < 0.001
    assert (lag["low"], lag["high"]) == pytest.approx((-lead["high"], -lead["low"]))


def test_one_conversation_has_no_interval():
    first, second = estimates(np.random.default_rng(0), 1)
    assert first.interval() == (None, None) and first.against(second)["p"] is None


def test_holm_steps_down():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_a_difference_that_is_only_the_luck_of_seeds_is_not_significant():
    chance, bootstrap = np.random.default_rng(0), Bootstrap(np.arange(40))

    def seeds(shared):
        scores = shared + chance.normal(0, 0.3, (3, 1)) + chance.normal(0, 0.1, (3, 40))
        return [bootstrap.estimate(np.c_[one, np.ones(40)], mean) for one in scores]

    trials = [(seeds(shared), seeds(shared)) for shared in chance.normal(5, 1, (400, 40))]
    means = [tuple(map(Estimate.mean, pair)) for pair in trials]
    assert np.mean([first[0].against(second[0])["p"] < 0.05 for first, second in trials]) > 0.8
    assert 0.015 <= np.mean([first.against(second)["p"] < 0.05 for first, second in means]) <= 0.075
    assert 0.92 <= np.mean([first.interval()[0] <= 5 <= first.interval()[1] for first, _ in means]) <= 0.985


@pytest.mark.parametrize(("conversations", "p"), [(2, 0.5), (3, 0.25), (11, 2**-10)])
def test_the_same_lead_everywhere_is_as_sure_as_a_sign_test(conversations, p):
    bootstrap = Bootstrap(np.arange(conversations))
    first, second = (bootstrap.estimate(np.array([[right, 10]] * conversations), mean) for right in (5, 4))
    found = first.against(second)
    assert found["p"] == p and (found["low"] > 0) == (p < 0.05)


def test_rounding_is_no_difference():
    for seed in range(40):
        one, _ = estimates(np.random.default_rng(seed), 20)
        assert Estimate.mean([one] * 3).against(one)["p"] == 1

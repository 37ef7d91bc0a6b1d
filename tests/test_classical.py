import re

import numpy as np
import pandas as pd
import pytest
from oracle import assert_as_r, cases

import lineal as li
from lineal.numerics.descriptive import contingency, ranks


@pytest.mark.parametrize("case", [name for name in cases("classical") if " | " in name])
def test_tests_are_rs(d, case):
    test, formula, rows, side, option = case.split(" | ")
    order = np.arange(1, len(d) + 1)
    d = d.assign(u=d.y + order * 1e-5, v=d.y2 * 2 + 2.5 + np.sqrt(order) * 1e-5)[: int(rows)]
    options = {"alternative": side} if side else {}
    options |= {"equal_var": True} if option == "equal_var" else {"method": option} if option else {}
    result = getattr(li, test)(formula, d, **options)
    assert_as_r(result.tidy(), "classical", case, rtol=1e-7, atol=1e-9)
    assert "p " in result.apa()
    assert "nan" not in repr(result) + result.apa()


@pytest.mark.parametrize(
    ("name", "test"),
    [
        ("pooled", lambda d: li.t_test("y ~ b", d, equal_var=True)),
        ("paired", lambda d: li.t_test(d.x, d.y[::-1], paired=True)),
        ("ranks", lambda d: li.wilcox_test("y ~ b", d)),
        ("table", lambda d: li.chisq_test(pd.crosstab(d.b, d.event))),
        ("groups", lambda d: li.oneway_test("y ~ a", d, equal_var=True)),
    ],
)
def test_effect_sizes_are_effectsizes(d, name, test):
    assert_as_r(test(d).tidy(), "classical", f"effect {name}", rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("test", ["t_test", "var_test", "wilcox_test", "levene_test", "kruskal_test", "oneway_test"])
def test_arrays_give_what_formulas_give(d, test):
    run = getattr(li, test)
    pd.testing.assert_frame_equal(run(d.m[d.b == "u"], list(d.m[d.b == "v"])).tidy(), run("m ~ b", data=d).tidy())


@pytest.mark.parametrize("shift", [0.01, 30, 1e4])
@pytest.mark.parametrize("n", [3, 100_000])
def test_the_interval_of_d_holds_d_at_any_size(rng, n, shift):
    row = li.t_test(rng.normal(shift, 1, n), rng.normal(size=n)).tidy().iloc[0]
    assert row.effect_low < row.effect_size < row.effect_high


@pytest.mark.parametrize("two", [True, False])
def test_order_statistics_of_many_pairs(rng, two):
    x, y = rng.normal(size=(2, 800)).round(3)
    pairs = np.sort(x[:, None] - y if two else (x[:, None] + x)[np.triu_indices(800)] / 2, axis=None)
    kth = ranks.pair_order_statistic(x, y if two else None)
    places = [1, 777, len(pairs) // 2, len(pairs)]
    np.testing.assert_allclose([kth(k) for k in places], pairs[np.array(places) - 1], atol=1e-12)


def test_a_table_too_large_for_fisher_is_simulated(d, monkeypatch):
    exact = li.fisher_test("~ many + b", d).tidy()["p_value"][0]
    monkeypatch.setattr(contingency, "_MOST_WORK", 0)
    with pytest.warns(li.LinealWarning, match="simulated"):
        assert li.fisher_test("~ many + b", d).tidy()["p_value"][0] == pytest.approx(exact, abs=0.005)


def test_goodness_of_fit_by_named_shares(d):
    named = li.chisq_test(d.a, p={"top": 0.2, "low": 0.5, "Mid": 0.3})
    counts = li.chisq_test(d.a.value_counts()[["low", "Mid", "top"]].tolist(), p=[0.5, 0.3, 0.2])
    assert named.tidy()["statistic"][0] == pytest.approx(counts.tidy()["statistic"][0])
    assert named.details["expected"]["low"].item() == 60


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (lambda d: li.t_test("y ~ a", d), "'a' has 3 groups.*oneway_test"),
        (lambda d: li.t_test("y ~ b", d[d.b == "u"]), "only one group"),
        (lambda d: li.t_test("y ~ b", d.assign(y=0.1)), "'y' is constant"),
        (lambda d: li.t_test("y ~ b", d, paired=True), "Pair"),
        (lambda d: li.t_test(d.x, d.x + 1, paired=True), "constant"),
        (lambda d: li.t_test([1], [2, 3]), "too few rows"),
        (lambda d: li.t_test([1, 2], [2, 3, 4], paired=True), "2 and 3"),
        (lambda d: li.t_test("y ~ b"), "needs its data"),
        (lambda d: li.t_test("y ~ b", d, level=95), "0.95"),
        (lambda d: li.t_test(d.b, d.y), "needs numbers"),
        (lambda d: li.wilcox_test([2, 2], [2, 2]), "constant"),
        (lambda d: li.cor_test("~ x + y", d.assign(x=1)), "'x' is constant"),
        (lambda d: li.shapiro_test(np.arange(6000)), "5,000"),
        (lambda d: li.chisq_test([0.3, 0.7]), "whole numbers"),
        (lambda d: li.chisq_test(pd.crosstab(d.a, d.b, margins=True)), "margins"),
        (lambda d: li.chisq_test("~ a", d, p=[0.5, 0.5]), "3 positive shares"),
    ],
)
def test_bad_input_is_named(d, test, words):
    with pytest.raises(li.LinealError, match=words):
        test(d)


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("cells", [[[0, 5], [4, 1]], [[7, 0], [2, 3]], [[310, 2], [95, 120]]])
def test_fishers_odds_ratio_is_scipys(cells, alternative):
    from scipy.stats.contingency import odds_ratio

    found, odds = li.fisher_test(cells, alternative=alternative).tidy(), odds_ratio(cells)
    expected = [odds.statistic, *odds.confidence_interval(0.95, alternative)]
    assert found[["estimate", "conf_low", "conf_high"]].iloc[0].tolist() == pytest.approx(expected, rel=1e-8)


def test_kruskals_effect_is_eta_squared_of_the_ranks():
    sprays, columns = li.dataset("insect_sprays"), ["effect_size", "effect_low", "effect_high"]
    on_ranks = li.oneway_test("rank(count) ~ spray", sprays, equal_var=True).tidy()[columns]
    assert li.kruskal_test("count ~ spray", sprays).tidy()[columns].to_numpy() == pytest.approx(on_ranks.to_numpy())


@pytest.mark.parametrize(
    ("test", "words"),
    [
        (lambda d: li.t_test("y ~ 1", d, equal_var=True), "equal_var=.*one-sample"),
        (lambda d: li.t_test(d.x, d.y, paired=True, equal_var=True), "equal_var=.*paired"),
        (lambda d: li.t_test("Pair(x, y) ~ 1", d, equal_var=True), "equal_var=.*paired"),
        (lambda d: li.t_test("Pair(x, y) ~ 1", d, paired=False), "paired=False"),
        (lambda d: li.wilcox_test("Pair(x, y) ~ 1", d, paired=False), "paired=False"),
        (lambda d: li.wilcox_test([1, 2, 4], [3, 5, 6], correct=True), "correct=.*exact=False"),
        (lambda d: li.wilcox_test([1, 2, 4], [3, 5, 6], exact=True, correct=True), "correct=.*exact=False"),
        (lambda d: li.cor_test("~ x + y", d, exact=False), "exact=.*spearman"),
        (lambda d: li.chisq_test("~ a + b", d, correct=True), "correct=.*2 × 2"),
        (lambda d: li.chisq_test("~ b", d, correct=True), "correct=.*2 × 2"),
        (lambda d: li.fisher_test("~ b + event", d, seed=1), "seed=.*exact"),
        (lambda d: li.t_test(d.x, d.y, data=d), "data= goes with a formula"),
        (lambda d: li.cor_test(d.x, d.y, data=d), "data= goes with a formula"),
        (lambda d: li.chisq_test(d.a, d.b, data=d), "data= goes with a formula"),
        (lambda d: li.shapiro_test(d.x, d), "data= goes with a formula"),
        (lambda d: li.kruskal_test("y ~ a", d, 0.9), "only its data"),
        (lambda d: li.oneway_test([d.x, d.y], d.z), "no more can follow"),
        (lambda d: li.t_test({"x": d.x}, d.y), "no more can follow"),
    ],
)
def test_an_argument_that_would_be_ignored_is_refused(d, test, words):
    with pytest.raises(li.LinealError, match=words):
        test(d)


@pytest.mark.parametrize(
    "test",
    [
        lambda d, **options: li.chisq_test("~ b + event", d, **options),
        lambda d, **options: li.wilcox_test("y ~ b", d, **options),
        lambda d, **options: li.wilcox_test([1, 2, 4], [3, 5, 6], exact=False, **options),
    ],
)
def test_the_continuity_correction_is_on_unless_turned_off(d, test):
    by_default = test(d).tidy()["p_value"].item()
    assert test(d, correct=True).tidy()["p_value"].item() == by_default
    assert test(d, correct=False).tidy()["p_value"].item() < by_default


def test_paired_may_agree_with_the_formula(d):
    assert li.t_test("Pair(x, y) ~ 1", d, paired=True).apa() == li.t_test("Pair(x, y) ~ 1", d).apa()
    assert li.t_test("y ~ b", d, paired=False).apa() == li.t_test("y ~ b", d).apa()


def test_fisher_says_when_a_seed_was_not_needed(d):
    assert "seed was not needed" in repr(li.fisher_test("~ a + b", d, seed=1))
    assert "seed" not in repr(li.fisher_test("~ a + b", d))


TESTS_OF_GROUPS = [li.t_test, li.wilcox_test, li.var_test, li.levene_test, li.oneway_test, li.kruskal_test]


@pytest.mark.parametrize("test", TESTS_OF_GROUPS)
@pytest.mark.parametrize(
    "groups",
    [
        lambda cars: cars.cyl,
        lambda cars: cars.am,
        lambda cars: cars.cyl.where(cars.wt < 5),
        lambda cars: cars.am == 1,
        lambda cars: cars.am.map({0: "automatic", 1: "manual"}),
        lambda cars: cars.cyl.astype("category"),
        lambda cars: cars.cyl.astype("category").cat.as_ordered(),
    ],
)
def test_group_codes_are_not_taken_for_a_second_sample(test, groups):
    cars = li.dataset("mtcars")
    with pytest.raises(li.LinealError, match="'mpg ~ g'"):
        test(cars.mpg, groups(cars).rename("g"))


def test_group_codes_beside_whole_numbers_or_few_rows():
    sprays = li.dataset("insect_sprays")
    with pytest.raises(li.LinealError, match="'x ~ y'"):
        li.kruskal_test(sprays["count"], pd.factorize(sprays["spray"])[0] + 1)
    with pytest.raises(li.LinealError, match="'x ~ y'"):
        li.t_test([2.9, 3.0, 2.5, 3.8, 2.7, 4.0], [1, 1, 1, 2, 2, 2])


@pytest.mark.parametrize("n", [8, 40, 1000])
@pytest.mark.parametrize(
    "draw",
    [
        pytest.param(lambda rng, n: (rng.integers(1, 6, n), rng.integers(1, 6, n)), id="ratings"),
        pytest.param(lambda rng, n: (rng.integers(0, 11, n), rng.integers(1, 3, n)), id="ratings at the floor"),
        pytest.param(lambda rng, n: (rng.poisson(3, n), rng.poisson(2, n)), id="similar counts"),
        pytest.param(lambda rng, n: (rng.poisson(30, n), rng.poisson(0.5, n)), id="very different counts"),
        pytest.param(lambda rng, n: (rng.integers(18, 70, n), rng.integers(18, 21, n)), id="ages"),
        pytest.param(lambda rng, n: (rng.integers(0, 2, n), rng.random(n) < 0.5), id="yes or no"),
        pytest.param(lambda rng, n: (rng.normal(size=n + 1), rng.integers(1, 4, n)), id="unequal lengths"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*is taken as a second sample")
def test_real_samples_of_few_values_are_accepted(rng, draw, n):
    for _ in range(10):
        assert li.kruskal_test(*draw(rng, n)).tidy()["df"].item() == 1


def test_ordered_answers_are_two_samples(rng):
    first, second = rng.integers(0, 3, (2, 40))
    scale = pd.CategoricalDtype(["never", "sometimes", "always"], ordered=True)
    answers = [pd.Categorical.from_codes(codes, dtype=scale) for codes in (first, second)]
    pd.testing.assert_frame_equal(li.wilcox_test(*answers).tidy(), li.wilcox_test(first, second).tidy())


@pytest.mark.parametrize("test", TESTS_OF_GROUPS)
def test_samples_in_a_list_are_never_taken_for_codes(test):
    cars = li.dataset("mtcars")
    assert test([cars.mpg, cars.cyl]).tidy()["n"].item() == 64


@pytest.mark.parametrize("paired", [False, True])
def test_ordered_samples_must_share_their_categories(paired):
    first = pd.Categorical([1, 2, 1, 3, 1, 2], ordered=True)
    second = pd.Categorical([2, 3, 3, 3, 2, 3], ordered=True)
    with pytest.raises(li.LinealError, match="same categories"):
        li.wilcox_test(first, second, paired=paired)
    on_one_scale = li.wilcox_test(first, second.set_categories([1, 2, 3]), paired=paired)
    assert on_one_scale.apa() == li.wilcox_test(list(first), list(second), paired=paired).apa()


def test_an_effect_size_is_printed_unless_it_is_the_estimate(d):
    assert "Effect size, d: 2" in repr(li.t_test([1, 2, 3]))  # The mean is 2 as well.
    assert "Effect size" not in repr(li.cor_test("~ x + y", d))


@pytest.mark.parametrize(
    "test",
    [
        lambda d: li.chisq_test(np.array([[1, 5], [4, 1]])),
        lambda d: li.cor_test("~ k + x", d, method="kendall", exact=True),
        lambda d: li.cor_test("~ k + x", d, method="spearman", exact=True),
        lambda d: li.wilcox_test("k ~ b", d, exact=True),
    ],
)
def test_warnings_are_also_notes(d, test):
    with pytest.warns(li.LinealWarning) as caught:
        result = test(d)
    assert str(caught[0].message) in result.notes
    assert str(caught[0].message).split(". ")[0] in re.sub("<.*?>", "", result.to_html())  # A paper omits the advice.


@pytest.mark.parametrize("test", TESTS_OF_GROUPS)
def test_zeros_and_ones_beside_large_whole_numbers_are_doubted(test):
    cars = li.dataset("mtcars")
    with pytest.warns(li.LinealWarning, match="'hp ~ am'"):
        assert "may be groups" in test(cars.hp, cars.am).to_html()
    assert "may be groups" not in test([cars.hp, cars.am]).to_html()


def test_no_correction_can_be_asked_for_where_there_is_none():
    table = [[10, 20, 30], [20, 20, 10]]
    assert li.chisq_test(table, correct=False).tidy().equals(li.chisq_test(table).tidy())
    assert li.wilcox_test([1, 2, 4], [3, 5, 6], correct=False).tidy()["p_value"].item() == pytest.approx(0.2)

"""Tests of matched samples, and comparisons of groups after an overall test."""

import numpy as np
import pandas as pd
import pytest
from oracle import answers, assert_as_r, cases
from scipy import stats

import lineal as li
from lineal.numerics.distributions.largest_t import LargestT


@pytest.mark.parametrize(("name", "columns"), [("untied", ["x", "y", "z"]), ("tied", ["k", "count", "event", "m"])])
def test_friedman_is_rs_from_every_layout(d, name, columns):
    long = d[columns].reset_index(names="id").melt("id").sample(frac=1, random_state=1)
    for result in (
        li.friedman_test("value ~ variable | id", long),
        li.friedman_test("~ " + " + ".join(columns), d),
        li.friedman_test(f"cbind({', '.join(columns)}) ~ 1", data=d),
        li.friedman_test(d[columns]),
        li.friedman_test(d[columns].to_numpy()),
    ):
        assert_as_r(result.tidy(), "post_hoc", f"friedman {name}")


def test_friedman_names_who_is_left_out_and_refuses_what_is_not_matched():
    long = pd.DataFrame({"id": list("aabbccd"), "time": [1, 2] * 3 + [1], "y": [1, 2, 3, 5, 2, 4, 9]})
    result = li.friedman_test("y ~ time | id", long)
    assert "1 subject was left out for lack of a condition: 'd'" in repr(result)
    assert "Kendall's W = 1.00, 95% CI [.00, 1.00]" in result.apa()
    for formula, data, words in [
        ("y ~ time | id", pd.concat([long, long[2:3]]), "id 'b' has several rows for time '1'"),
        ("y ~ time", long, "does not say which"),
        ("y ~ time | y", long.assign(y=range(7)), "kruskal_test"),
        ("y ~ time | id", long[:2], "at least 2 subjects"),
        ("y ~ time | id", long.assign(y=1), "constant"),
        ("~ y", long, "at least 2 measures"),
    ]:
        with pytest.raises(li.LinealError, match=words):
            li.friedman_test(formula, data)


@pytest.mark.parametrize("means", [[0, 0.3, 0.6], [0, 1, 2]])
def test_the_interval_of_kendalls_w_covers_it(rng, means):
    truth = li.friedman_test(rng.normal(means, 1, (100_000, 3))).tidy()["effect_size"].item()
    rows = pd.concat(li.friedman_test(rng.normal(means, 1, (20, 3))).tidy() for _ in range(200))
    assert ((rows.effect_low <= truth) & (rows.effect_high >= truth)).mean() > 0.92


def test_friedman_ranks_ordered_categories_by_their_order(rng):
    codes = rng.integers(0, 3, (12, 3))
    scale = ["low", "mid", "high"]
    ordered = pd.DataFrame({j: pd.Categorical.from_codes(codes[:, j], scale, ordered=True) for j in range(3)})
    pd.testing.assert_frame_equal(li.friedman_test(ordered).tidy(), li.friedman_test(codes).tidy())


@pytest.mark.parametrize(
    ("name", "options"), [("corrected", {}), ("plain", {"correct": False}), ("exact", {"exact": True})]
)
def test_mcnemar_is_rs(d, name, options):
    assert_as_r(li.mcnemar_test("~ flag + I(event == 1)", d, **options).tidy(), "post_hoc", f"mcnemar {name}")


def test_bowker_is_rs(d):
    with pytest.warns(li.LinealWarning, match="only 9 changes"):
        result = li.mcnemar_test(d.k.clip(upper=2), d["count"].clip(upper=2))
    assert_as_r(result.tidy(), "post_hoc", "mcnemar bowker")


def test_mcnemar_matches_categories_by_name():
    before = pd.Categorical(["no"] * 20 + ["yes"] * 10, ["no", "yes"])
    after = pd.Categorical(["yes"] * 12 + ["no"] * 10 + ["yes"] * 8, ["yes", "no"])
    expected = li.mcnemar_test([[8, 12], [2, 8]]).tidy()
    pd.testing.assert_frame_equal(li.mcnemar_test(before, after).tidy(), expected)
    pd.testing.assert_frame_equal(li.mcnemar_test(pd.crosstab(before, after)).tidy(), expected)
    assert li.mcnemar_test(["no"] * 20, list(after[:20])).tidy()["estimate"].item() == 0.6


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ((["No", "yes"], ["no", "yes"]), {}, "Recode"),
        (([[1, 2, 3], [4, 5, 6]],), {}, "square"),
        (([[5, 0], [0, 5]],), {}, "agree in every pair"),
        (([3, 4],), {}, "two variables"),
        ((np.ones((3, 3)),), {"exact": True}, "two categories"),
        ((np.ones((2, 2)),), {"exact": True, "correct": False}, "change nothing"),
    ],
)
def test_mcnemar_refuses(arguments, options, words):
    with pytest.raises(li.LinealError, match=words):
        li.mcnemar_test(*arguments, **options)


def test_mcnemar_doubts_few_changes():
    with pytest.warns(li.LinealWarning, match="exact=True"):
        assert li.mcnemar_test([[5, 2], [2, 5]]).tidy()["p_value"].item() == 1


def test_the_interval_of_a_change_in_share_covers_it(rng):
    tables = rng.multinomial(80, [0.3, 0.25, 0.1, 0.35], 300).reshape(-1, 2, 2)
    rows = pd.concat(li.mcnemar_test(table, exact=True).tidy() for table in tables)
    assert ((rows.conf_low < 0.15) & (rows.conf_high > 0.15)).mean() == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize("formula", cases("post_hoc", "games_howell "))
def test_games_howell_is_rstatixs(d, formula):
    found = li.games_howell(formula, d, level=0.9).tidy()
    assert_as_r(found, "post_hoc", f"games_howell {formula}", rtol=1e-6, atol=1e-6)  # R's qtukey stops early.


@pytest.mark.parametrize("case", cases("post_hoc", "dunn "))
def test_dunn_is_rstatixs(d, case):
    formula, adjust = case.split(" | ")
    assert_as_r(li.dunn_test(formula, d, adjust=adjust).tidy(), "post_hoc", f"dunn {case}")


def test_with_two_groups_the_comparisons_are_the_tests_that_they_follow(d):
    pair = li.games_howell("m ~ b", d).tidy().iloc[0]
    welch = li.t_test("m ~ b", d).tidy().iloc[0]
    assert [pair.p_value, pair.conf_low, pair.cohens_d] == pytest.approx(
        [welch.p_value, -welch.conf_high, -welch.effect_size]
    )
    pair = li.dunn_test("k ~ b", d).tidy().iloc[0]
    assert pair.p_value == pytest.approx(li.kruskal_test("k ~ b", d).tidy()["p_value"].item())
    assert pair.rank_biserial == pytest.approx(-li.wilcox_test("k ~ b", d).tidy()["effect_size"].item())


def test_games_howell_needs_a_variance_in_each_group():
    with pytest.raises(li.LinealError, match="too few rows"):
        li.games_howell({"a": [1, 2], "b": [3]})
    with pytest.raises(li.LinealError, match="constant"):
        li.games_howell({"a": [1, 2], "b": [3, 3]})


def test_only_welchs_eta_squared_is_called_approximate(d):
    assert "approximate η²" in li.oneway_test("y ~ a", d).apa()
    assert "approximation" in repr(li.oneway_test("y ~ a", d))
    assert "approximat" not in li.oneway_test("y ~ a", d, equal_var=True).to_html()


DUNNETT = {
    "one way": lambda d: li.lm("y2 ~ g", d.assign(g=d.k.clip(upper=5).astype(str))),
    "covariates": lambda d: li.lm("y ~ g + x + z + I(k + m)", d.assign(g=d.k.clip(upper=5).astype(str))),
    "robust": lambda d: li.lm("y ~ g + x", d.assign(g=d.k.clip(upper=5).astype(str)), vcov="HC3"),
    "logistic": lambda d: li.glm("event ~ g + x", d.assign(g=d.a), family="binomial"),
}


@pytest.mark.parametrize("name", DUNNETT)
def test_dunnett_is_multcomps(d, name):
    found = li.emmeans(DUNNETT[name](d), "g", scale="link").contrast("control", adjust="dunnett").tidy()
    expected = answers("post_hoc")[f"dunnett {name}"]
    np.testing.assert_allclose(found.statistic, expected["statistic"], rtol=1e-4)
    np.testing.assert_allclose(found.p_value, expected["p"], atol=1e-4)  # Both sides integrate by quasi-random points.
    np.testing.assert_allclose((found.conf_high - found.estimate) / found.std_error, expected["critical"][0], atol=1e-3)


def test_dunnett_is_only_for_a_control_and_is_a_t_test_for_one_comparison(d):
    with pytest.raises(li.LinealError, match="with a control"):
        li.emmeans(li.lm("y ~ a", d), "a").pairs(adjust="dunnett")
    means = li.emmeans(li.lm("y ~ a * b", d), "b", by="a")
    pd.testing.assert_frame_equal(*(means.contrast("control", adjust=each).tidy() for each in ("dunnett", "none")))


def test_the_largest_of_independent_normals_has_sidaks_tail():
    sizes = np.array([0, 0.3, 2, 5, 12])
    expected = -np.expm1(7 * np.log1p(-2 * stats.norm.sf(sizes[1:])))
    np.testing.assert_allclose(LargestT(np.eye(7)).p_value(sizes, np.inf), [1, *expected], rtol=1e-6)


def test_the_largest_of_two_independent_blocks_has_their_product():
    """No one set of loadings gives these correlations, but each block has its own."""
    block = 0.4 * np.eye(3) + 0.6
    sizes = np.array([1.0, 2, 2.6, 3.5])
    expected = 1 - (1 - LargestT(block).p_value(sizes, np.inf)) ** 2
    np.testing.assert_allclose(LargestT(np.kron(np.eye(2), block)).p_value(sizes, np.inf), expected, atol=1e-4)

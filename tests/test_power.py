"""Power by formula, and by simulation from a fit."""

import json

import numpy as np
import pandas as pd
import pytest
from oracle import answers, assert_as_r, cases
from scipy import stats

import lineal as li
from lineal.analysis.power.resizing import Resizer
from lineal.cli.commands import app
from lineal.models.core.simulation import Simulation
from lineal.models.mixed import lmer
from lineal.numerics.glm import families

REPEATED = {"effect": 0.25, "n": 20, "measurements": 3, "correlation": 0.5}


def power_of(*arguments, **options):
    return li.power(*arguments, **options).tidy()["power"].item()


def assert_near(result, expected, expected_count=np.inf):
    """The simulation must be within four of its Monte Carlo errors."""
    row = result.tidy().iloc[0]
    variance = expected * (1 - expected) * (1 / row.simulations + 1 / expected_count)
    assert row.power == pytest.approx(expected, abs=4 * np.sqrt(variance))


@pytest.mark.parametrize(
    "test", ["t", "paired_t", "anova", "repeated", "correlation", "regression", "chisq", "proportions"]
)
def test_plans_are_rs(test):
    assert cases("power", f"{test} | ")
    for options in cases("power", f"{test} | "):
        assert_as_r(li.power(test, **json.loads(options)).tidy(), "power", f"{test} | {options}", rtol=1e-7, atol=2e-9)


def test_a_solved_n_is_the_least_that_suffices(rng):
    for effect, power in zip(10 ** rng.uniform(-3, 0, 30), rng.uniform(0.5, 0.999, 30), strict=True):
        n = li.power("t", effect=effect, power=power).n
        assert power_of("t", effect=effect, n=n - 1) < power <= power_of("t", effect=effect, n=n)
    assert li.power("t", effect=500, power=0.8).n == 2


def test_designs_that_are_one_test_have_one_power():
    assert power_of("anova", effect=0.25, n=30, groups=2) == pytest.approx(power_of("t", effect=0.5, n=30))
    two_times = power_of("repeated", effect=0.2, n=25, measurements=2, correlation=0.7)
    assert two_times == pytest.approx(power_of("paired_t", effect=0.4 / np.sqrt(2 * 0.3), n=25))
    least_spherical = power_of("repeated", **REPEATED, epsilon=0.5)
    assert least_spherical == pytest.approx(power_of("paired_t", effect=0.25 * np.sqrt(3), n=20))
    assert power_of("proportions", effect=(0.5, 0.25), n=40) == pytest.approx(
        power_of("proportions", effect=np.pi / 6, n=40)
    )


def test_the_sentence_spells_out_the_size():
    assert li.power("t", effect=0.5, power=0.8).apa() == (
        "For 80% power to detect an effect of d = 0.50, a two-sided t test of two independent groups at α = .05 needs "
        "64 participants in each group (128 in all)."
    )
    assert "With 900 pairs" in li.power("paired_t", effect=1, n=900).apa()
    assert "over 99.9% power" in li.power("paired_t", effect=1, n=900).apa()


@pytest.mark.parametrize(
    ("test", "options", "words"),
    [
        ("ttest", {}, "no test 'ttest'"),
        ("t", {"effect": 0.5}, "Give two"),
        ("t", {"effect": 0.5, "n": 20, "power": 0.8}, "Give two"),
        ("t", {"effect": 0.5, "power": 80}, "write 0.8"),
        ("t", {"effect": 0.5, "n": 20.5}, "whole number"),
        ("t", {"effect": "medium", "n": 20}, "not a finite number"),
        ("t", {"effect": 0, "power": 0.8}, "larger effect"),
        ("t", {"effect": 0.5, "n": 20, "alpha": 0.95}, "significance level"),
        ("t", {"effect": 0.5, "n": 20, "alternative": "less"}, "other side"),
        ("t", {"effect": 0.5, "n": 20, "groups": 3}, "groups= would change nothing"),
        ("t", {"effect": 0.5, "n": 20, "seed": 1}, "seed= would change nothing"),
        ("t", {"d": 0.5, "n": 20}, "Use effect="),
        ("anova", {"effect": 0.5, "n": 20}, "Give groups="),
        ("anova", {"effect": -0.5, "n": 20, "groups": 3}, "no sign"),
        ("anova", {"effect": 0.5, "n": 20, "groups": 3, "alternative": "greater"}, "change nothing"),
        ("correlation", {"effect": 1, "n": 20}, "too large"),
        ("regression", {"effect": 0.1, "n": 6, "predictors": 5}, "from 7"),
        ("proportions", {"effect": (60, 45), "n": 20}, "two proportions"),
        ("proportions", {"power": 0.99, "n": 2}, "larger n"),
        ("repeated", {**REPEATED, "groups": 2}, "three tests"),
        ("repeated", {**REPEATED, "term": "between"}, "groups=2"),
        ("repeated", {**REPEATED, "epsilon": 0.3}, "0.5 to 1"),
        ("repeated", {**REPEATED, "correlation": -0.6}, "between -0.5"),
    ],
)
def test_a_plan_refuses(test, options, words):
    with pytest.raises(li.LinealError, match=words):
        li.power(test, **options)


@pytest.mark.parametrize("n", [12, 72, 90])
def test_simulating_groups_gives_the_formulas_power_at_any_size(n):
    """The rows are sorted by group, and a smaller study must keep the groups equal."""
    fit = li.lm("sqrt(count) ~ spray", li.dataset("insect_sprays"))
    effect = np.array([0.2, -0.4, 0.1, 0.3, 0.5]) * np.sqrt(72 / n)
    expected = power_of("anova", effect=np.std([0, *effect]) / fit.sigma, n=n // 6, groups=6)
    assert_near(li.power(fit, "spray", effect=effect, n=n, simulations=600, seed=1), expected)


def test_a_weighted_slope_has_the_power_of_its_noncentral_t(d):
    fit = li.lm("y ~ x + m + offset(z)", d, weights="w0", subset="k < 4")
    shift = 0.15 / fit.tidy()["std_error"][1]
    expected = stats.nct.sf(stats.t.isf(0.1, fit.df_residual), fit.df_residual, shift)
    result = li.power(fit, "x", effect=0.15, alpha=0.1, alternative="greater", simulations=800, seed=1)
    assert_near(result, expected)
    assert result.tidy()["n"].item() == fit.n


@pytest.mark.parametrize(
    ("family", "formula"),
    [("binomial", "event ~ x + b"), ("poisson", "k ~ x + b"), ("negative_binomial", "count ~ z + b")],
)
def test_a_glm_has_the_power_that_r_simulates(d, family, formula):
    expected = {key: value for key, (value,) in answers("power")[f"simulated {family}"].items()}
    result = li.power(li.glm(formula, d, family=family), "b", effect=expected["effect"], simulations=250, seed=1)
    assert_near(result, expected["power"], expected["count"])


@pytest.mark.parametrize(
    ("family", "weight", "scale"),
    [
        (families.Binomial(), 4, 1),
        (families.Poisson(), 1, 1),
        (families.NegativeBinomial(theta=0.7), 1, 1),
        (families.Gamma(), 2, 0.5),
        (families.InverseGaussian(), 2, 0.5),
        (families.Gaussian(), 2, 0.5),
    ],
)
def test_draws_have_their_familys_mean_and_variance(rng, family, weight, scale):
    y = family.draw(rng, np.full(200_000, 0.4), np.full(200_000, weight), scale)
    assert [y.mean(), y.var()] == pytest.approx([0.4, scale * family.variance(0.4) / weight], rel=0.03)


def test_each_way_of_giving_trials_is_the_same_simulation(d):
    d = d.assign(trials=d.k + d["count"] + 1)
    fits = [
        li.glm("cbind(k, trials - k) ~ x", d, family="binomial"),
        li.glm("I(k / trials) ~ x", d, family="binomial", weights="trials"),
    ]
    pd.testing.assert_frame_equal(
        *(li.power(fit, "x", effect=0.05, n=50, simulations=50, seed=1).tidy() for fit in fits)
    )


def test_a_slopes_power_does_not_depend_on_the_origin(d):
    fits = [li.glm("event ~ x", d.assign(x=d.x + origin), family="binomial") for origin in (0, 2000)]
    pd.testing.assert_frame_equal(*(li.power(fit, "x", effect=0.1, simulations=50, seed=1).tidy() for fit in fits))


def test_a_smaller_study_keeps_the_shares_and_gives_each_row_one_chance(d, rng):
    fit = li.lm("y ~ b + x", d)
    resizer = Resizer.of(fit.problem, fit.units, np.arange(120), np.asarray(fit.model_matrix()), np.array([1]))
    studies = [resizer.resized(30, rng).frame.table for _ in range(200)]
    assert all(abs((study.b == "v").sum() - (d.b == "v").sum() / 4) < 1 for study in studies)
    assert pd.concat(studies).index.value_counts().between(25, 75).sum() == 120


def test_observed_power_is_refused_and_an_estimated_effect_is_doubted(d):
    fit = li.lm("y ~ x + b", d)
    for sizes in (None, 120, [60, 120]):
        with pytest.raises(li.LinealError, match="observed power"):
            li.power(fit, "b", n=sizes)
    with pytest.warns(li.LinealWarning, match="own estimate"):
        assert "as estimated from the data" in li.power(fit, "b", n=200, simulations=10).apa()


def test_a_size_has_the_same_draws_beside_others(d):
    fit = li.lm("y ~ x + a", d)
    alone = li.power(fit, "a", effect={"atop": 1, "aMid": 0.5}, n=70, simulations=40, seed=3).tidy()
    among = li.power(fit, "a", effect=[0.5, 1], n=[70, 30], simulations=40, seed=3).tidy()
    pd.testing.assert_frame_equal(among[1:].reset_index(drop=True), alone)


def test_studies_that_cannot_be_tested_are_counted_and_are_not_significant(d):
    with pytest.warns(li.LinealWarning, match="could not be tested"):
        row = li.power(li.glm("event ~ b", d, family="binomial"), "b", effect=4, n=12, simulations=60, seed=1).tidy()
    assert row.failures.item() > 30
    assert row.power.item() <= 1 - row.failures.item() / 60


@pytest.mark.parametrize(
    ("make", "options", "words"),
    [
        (lambda d: li.lm("y ~ x", d), {"term": None}, "Name the term"),
        (lambda d: li.lm("y ~ z", d), {}, "no term or coefficient"),
        (lambda d: li.lm("y ~ a", d), {"term": "a"}, "2 coefficients"),
        (lambda d: li.lm("y ~ a", d), {"term": "a", "effect": [1, 2], "alternative": "less"}, "no direction"),
        (lambda d: li.lm("y ~ x", d), {"power": 0.8}, "several sizes"),
        (lambda d: li.lm("y ~ x", d), {"groups": 2}, "change nothing"),
        (lambda d: li.lm("y ~ x", d), {"n": 2}, "from 3"),
        (lambda d: li.lm("y ~ x + I(2 * x)", d), {}, "aliased"),
        (lambda d: li.glm("k ~ x", d, family="quasipoisson"), {}, "negative_binomial"),
        (lambda d: li.glm("k ~ x", d, family="poisson", weights="w"), {}, "row for each case"),
        (lambda d: li.glm("k ~ x", d, family="poisson", link="identity"), {}, "cannot have"),
        (lambda d: d, {}, "Fit the model"),
    ],
)
def test_a_simulation_refuses(d, make, options, words):
    with pytest.raises(li.LinealError, match=words):
        li.power(make(d), **{"term": "x", "effect": 1, **options})


@pytest.mark.parametrize("n", [18, 36, 23])
def test_a_balanced_random_slope_has_the_power_of_a_t_test_of_the_subjects_slopes(n):
    data = li.dataset("sleepstudy")
    slopes = data.groupby("Subject").apply(
        lambda rows: np.polyfit(rows.Days, rows.Reaction, 1)[0], include_groups=False
    )
    result = li.power(
        li.lmer("Reaction ~ Days + (Days | Subject)", data),
        "Days",
        effect=4,
        n=n,
        simulations=200 if n % 18 else 1000,
        seed=1,
    )
    assert_near(result, power_of("paired_t", effect=4 / slopes.std(), n=n))


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + a + (1 | site)", {"weights": "w0"}),
        ("y ~ x + offset(z) + (x | site)", {"method": "ML"}),
        ("y ~ I(x + 1e4) + m + (z || site)", {}),
    ],
)
def test_a_batch_has_the_estimates_and_tests_of_separate_fits(d, rng, monkeypatch, formula, options):
    effects = rng.normal(size=(2, 15))[:, pd.factorize(d.site)[0]]
    d = d.assign(y=d.y + 3 * effects[0] + effects[1] * (d.z if "||" in formula else d.x - 10))
    fit = li.lmer(formula, d, **options)
    problem = fit.problem.taking(np.flatnonzero(d.w0) if "weights" in options else np.arange(fit.n)).compacted()

    def studies():
        return list(fit.capability(Simulation).studies(problem, np.ones(fit.n), np.random.default_rng(1), 20))

    batched = studies()
    monkeypatch.setattr(lmer, "suits_a_batch", lambda _: False)
    assert sum(each.model_information is None for each in batched) > 10
    for ours, theirs in zip(batched, studies(), strict=True):
        pd.testing.assert_frame_equal(
            *(pd.DataFrame(each.coefficient_columns(0.95)) for each in (ours, theirs)), rtol=1e-3
        )
        tested = np.eye(len(ours.coef))[1:]
        assert ours.joint(tested).df_residual == pytest.approx(theirs.joint(tested).df_residual, rel=1e-3)


def test_a_glmer_has_the_power_that_lme4_simulates():
    expected = {key: value for key, (value,) in answers("power")["simulated glmer"].items()}
    herds = li.dataset("cbpp").astype({"period": int})
    fit = li.glmer("cbind(incidence, size - incidence) ~ I(period > 2) + (1 | herd)", herds, family="binomial")
    result = li.power(fit, "I(period > 2)", effect=expected["effect"], simulations=200, seed=1)
    assert_near(result, expected["power"], expected["count"])


@pytest.mark.parametrize(
    ("random", "along", "expected"),
    [
        ("(1 | site) + (1 | many)", "site", {"site": 45, "many": 9}),
        ("(1 | site) + (1 | many)", "many", {"site": 15, "many": 27}),
        ("(1 | site / b)", "site", {"site": 45, "b:site": 90}),
        ("(1 | site / b)", "b:site", {"site": 15, "b:site": 90}),
    ],
)
def test_more_of_one_grouping_leaves_those_that_are_not_within_it(d, random, along, expected):
    fit = li.lmer(f"y ~ x + {random}", d)
    units = fit.capability(Simulation).groupings[along]
    larger = units.resampled(fit.problem, np.arange(120), np.full(fit.n_groups[along], 3))
    assert fit.refit(larger).n_groups == expected


def test_crossed_groupings_need_the_one_to_count(d):
    fit = li.lmer("y ~ x + (1 | site) + (1 | many)", d)
    with pytest.raises(li.LinealError, match="Give along="):
        li.power(fit, "x", effect=0.1, n=30)
    assert "30 levels of site" in li.power(fit, "x", effect=0.1, n=30, along="site", simulations=10).apa()
    with pytest.raises(li.LinealError, match="along= would change nothing"):
        li.power(li.lm("y ~ x", d), "x", effect=0.1, along="site")


def test_the_command_plans_and_simulates(capsys):
    app(["power", "proportions", "--effect", "0.6", "--effect", "0.45", "--power", "0.8"], standalone_mode=False)
    assert "173 participants in each group" in " ".join(capsys.readouterr().out.split())
    options = ["--term", "wt", "--effect", "-1", "-n", "32", "-n", "64", "--simulations", "20", "--seed", "1"]
    app(["power", "mtcars", "mpg ~ wt", *options, "-f", "csv"], standalone_mode=False)
    expected = li.power(li.lm("mpg ~ wt", li.dataset("mtcars")), "wt", effect=-1, n=[32, 64], simulations=20, seed=1)
    assert capsys.readouterr().out.split() == expected.to_csv().split()


def test_simulated_power_is_a_percentage_in_its_table_as_in_its_sentence():
    result = li.power(li.lm("mpg ~ wt", li.dataset("mtcars")), "wt", effect=1, simulations=40, seed=1)
    percentage = f"{100 * result.tidy()['power'][0]:.1f}"
    assert f"{percentage}% with 32 observations" in result.apa()
    assert f" {percentage} |" in result.to_markdown()
    assert "Rows" in result.to_text()

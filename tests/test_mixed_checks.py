"""What is built on a mixed fit: its checks, effect sizes, plots, tables and commands."""

import numpy as np
import pandas as pd
import pytest
from oracle import assert_as_r
from test_cli import lineal

import lineal as li
from lineal.analysis.diagnostics.check_groups import cooks_distances
from lineal.models.core.random_effects import RandomEffects


@pytest.fixture(scope="module")
def sleep():
    return li.dataset("sleepstudy").assign(w=1 + np.arange(1, 181) % 3)


@pytest.fixture(scope="module")
def weighted(sleep):
    return li.lmer("Reaction ~ Days + (Days | Subject)", sleep, weights="w")


@pytest.fixture
def grouped(rng):
    data = pd.DataFrame({"g": np.arange(600) // 15, "x": rng.normal(size=600), "e": rng.normal(size=600)})
    return data.assign(u=rng.normal(size=40)[data["g"]], v=rng.normal(size=40)[data["g"]])


def verdicts(fit):
    return li.check(fit).tidy().set_index("check")["verdict"]


def test_leverages_and_residuals_are_lme4s(weighted):
    rows = weighted.capability(RandomEffects).residuals()
    assert_as_r({"hat": rows.leverage, "pearson": rows.pearson}, "mixed_checks", "rows", rtol=1e-5, atol=1e-4)


def test_a_groups_influence_is_that_of_dropping_it(weighted):
    distances = cooks_distances(weighted.capability(RandomEffects).residuals(), 0)
    assert_as_r({"cooks_d": distances}, "mixed_checks", "groups", rtol=1e-5)


def test_effect_sizes_are_rs(weighted):
    sizes = li.effect_sizes(weighted)
    assert_as_r(sizes.tidy(), "mixed_checks", "effect sizes", rtol=1e-5)
    assert_as_r(sizes.tidy(), "mixed_checks", "effect size limits", rtol=1e-3)  # R's search for them stops early.
    with pytest.raises(li.LinealError, match="partial_eta_squared"):
        sizes.apa(measure="eta_squared")


def test_a_true_model_passes(grouped):
    assert set(verdicts(li.lmer("I(x + u + v * x + e) ~ x + (x | g)", grouped))) == {"ok"}


@pytest.mark.parametrize(
    ("formula", "check", "verdict"),
    [
        ("I(u + v * x + e) ~ x + (1 | g)", "random slopes", "problem"),
        ("I(u + x^2 + e) ~ x + (1 | g)", "linearity", "problem"),
        ("I(u + e * exp(x)) ~ x + (1 | g)", "constant variance", "problem"),
        ("I(exp(2 * u) + e) ~ x + (1 | g)", "random effects", "caution"),
        ("I(u + e + 9 * x * (g == 3)) ~ x + (1 | g)", "influential groups", "caution"),
        ("I(u + e) ~ x + I(g == 3) + (1 | g)", "influential groups", "problem"),
    ],
)
def test_a_planted_fault_is_found(grouped, formula, check, verdict):
    assert verdicts(li.lmer(formula, grouped))[check] == verdict


def test_a_singular_fit_is_offered_the_simpler_model(grouped):
    centred = grouped.assign(y=grouped["u"] + grouped["e"], z=np.tile([1, -1, 0], 200))
    centred["y"] -= centred["z"] * (centred["y"] * centred["z"]).groupby(centred["g"]).transform("sum") / 10
    finding = li.check(li.lmer("y ~ x + (z || g)", centred)).tidy().set_index("check").loc["random effects"]
    assert finding["remedy"] == 'fit.update("y ~ x + (1 | g)")'


def test_overdispersion_is_found_and_is_not_taken_for_a_slope(grouped, rng):
    means = np.exp(2 + grouped["u"] / 2)
    counts = grouped.assign(true=rng.poisson(means), wide=rng.poisson(means * rng.gamma(2, 1 / 2, 600)))
    assert verdicts(li.glmer("true ~ x + (1 | g)", counts, family="poisson"))["overdispersion"] == "ok"
    found = verdicts(li.glmer("wide ~ x + (1 | g)", counts, family="poisson"))
    assert (found["overdispersion"], found["random slopes"]) == ("problem", "ok")


def test_the_caterpillar_plot_has_each_groups_effect(weighted):
    effects = weighted.random_effects.query("term == 'Days'").set_index("level")["estimate"]
    axes = weighted.plot("caterpillar").axes[1]
    np.testing.assert_allclose(axes.lines[0].get_xdata(), effects[[each.get_text() for each in axes.get_yticklabels()]])


def test_each_groups_line_is_its_prediction_without_a_crossed_effect(grouped, rng):
    data = grouped.assign(item=np.arange(600) % 15)
    data["y"] = data["u"] + data["v"] * data["x"] + rng.normal(size=15)[data["item"]] + data["e"]
    fit = li.lmer("y ~ x + (x | g) + (1 | item)", data)
    axes = fit.plot("groups").axes[0]
    across, heights = axes.lines[-1].get_data()
    new = pd.DataFrame({"x": across, "g": int(axes.get_title("left")), "item": 99})
    with pytest.warns(li.LinealWarning, match="new group"):
        np.testing.assert_allclose(heights, fit.predict(new)["estimate"])


def test_a_table_has_the_variances_and_a_report_the_groups(sleep):
    fit = li.lmer("Reaction ~ Days + (Days | Subject)", sleep)
    assert "SD of Days by Subject,5.92" in li.table(fit).to_csv()
    text = " ".join(li.report(fit).to_text().split())
    assert "random intercepts and slopes of Days for Subject (18 groups)" in text
    assert "***" not in text[text.index("1. Reaction") :][:80], "the correlations' tests would ignore the groups"


def test_the_command_picks_the_model_from_the_formula():
    formula = "Reaction ~ Days + (1 | Subject)"
    fit = li.lmer(formula, li.dataset("sleepstudy"), df="kenward-roger")
    assert lineal("fit", "sleepstudy", formula, "--df", "kenward-roger").stdout == f"{fit}\n"
    counts = li.glmer("incidence ~ period + (1 | herd)", li.dataset("cbpp"), family="poisson")
    assert lineal("fit", "cbpp", counts.formula, "--family", "poisson").stdout == f"{counts}\n"
    assert "--vcov is not for" in lineal("fit", "sleepstudy", formula, "--vcov", "HC3").stderr


def test_a_table_of_several_fits_compares_them_by_ml(sleep):
    formulas = ["Reaction ~ 1 + (1 | Subject)", "Reaction ~ Days + (1 | Subject)"]
    by_ml = [li.lmer(formula, sleep, method="ML").aic for formula in formulas]
    assert "AIC,{:.1f},,{:.1f}".format(*by_ml) in li.table([li.lmer(formula, sleep) for formula in formulas]).to_csv()


def test_error_in_sample_is_of_the_fixed_part_as_it_is_out_of_sample(weighted, sleep):
    fit = li.lmer(weighted.formula, sleep)
    errors = sleep["Reaction"] - fit.predict(random=False)["estimate"]
    assert li.cross_validate(fit, seed=1).glance()["mse_in"].item() == pytest.approx(np.mean(errors**2))

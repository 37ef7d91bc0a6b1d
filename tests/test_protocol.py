"""A model that implements only the protocol gets right answers from every analysis, or a refusal."""

import inspect

import numpy as np
import pandas as pd
import pytest
import toy_models
from oracle import REFERENCE, answers, assert_as_r
from scipy import stats

import lineal as li


@pytest.fixture(scope="module")
def plots():
    return pd.read_csv(REFERENCE / "plots.csv")


@pytest.fixture(scope="module")
def fit(plots):
    return toy_models.split_plot("y ~ arm * t", plots, "id")


def test_the_toy_model_is_short():
    assert len(inspect.getsourcelines(toy_models.SplitPlot)[0]) < 80


@pytest.mark.parametrize("kind", [1, 2, 3])
def test_each_term_is_tested_in_its_own_stratum(fit, kind):
    assert_as_r(li.anova(fit, type=kind).tidy(), "protocol", "anova")


def test_nested_fits_and_hypotheses_have_the_contrasts_df(fit):
    statistic = answers("protocol")["anova"]["statistic"]
    comparison = li.anova(fit.update(". ~ . - arm:t"), fit).tidy().iloc[1]
    assert (comparison["statistic"], comparison["df_denominator"]) == pytest.approx((statistic[2], 207))
    joint = li.hypothesis(fit, ["armb", "armc"]).tidy().iloc[0]
    assert (joint["statistic"], joint["df_residual"]) == pytest.approx((statistic[0], 27))


def test_means_and_slopes(fit):
    assert_as_r(li.emmeans(fit, "arm").tidy(), "protocol", "means")
    assert_as_r(li.emmeans(fit, "arm").pairs().tidy(), "protocol", "pairs", rtol=1e-7)
    assert_as_r(li.simple_slopes(fit, "t", by="arm").tidy(), "protocol", "slopes")


def test_at_a_johnson_neyman_bound_the_effect_is_just_significant_on_its_own_df(fit):
    bounds = li.johnson_neyman(fit, "arm", by="t").tidy()
    assert len(bounds)
    for row in bounds.itertuples():
        pairs = li.emmeans(fit, "arm", at={"t": row.bound}).pairs(adjust="none").tidy().set_index("contrast")
        assert pairs["p_value"][row.contrast] == pytest.approx(0.05)
        assert 27 < pairs["df"][row.contrast] < 207
        assert row.critical == pytest.approx(stats.t.ppf(0.975, pairs["df"][row.contrast]))


def test_whole_groups_are_resampled_and_each_copy_is_a_group_of_its_own(fit):
    between = answers("protocol")["between"]["std_error"]
    np.testing.assert_allclose(li.bootstrap(fit, n=150, seed=1).tidy()["std_error"][:3], between, rtol=0.25)
    df = li.bootstrap(fit, n=5, seed=1, statistic=lambda refit: refit.tidy()["df"][0]).replicates
    np.testing.assert_allclose(df, 27)


def test_whole_groups_are_held_out(plots):
    validation = li.cross_validate(toy_models.split_plot("y ~ arm", plots, "id"), folds="loo")
    assert_as_r(validation.glance(), "protocol", "held out")


def test_tables_and_reports(fit):
    assert_as_r(li.table(fit).tidy()[:3], "protocol", "between")
    report = " ".join(li.report(fit).to_text().split())
    assert "A split-plot model predicted y from arm, t, and arm × t (N = 240)" in report
    assert li.anova(fit).apa("arm:t") in report
    assert "F(2, 207)" in report
    assert "234" not in report.replace(".234", "")


def test_several_linear_predictors(d):
    fit = toy_models.multinomial("a ~ x + b", d)
    close = {"rtol": 1e-4, "atol": 1e-6}  # R finds its maximum without second derivatives.
    assert_as_r(fit.tidy(), "protocol", "multinomial", **close)
    assert_as_r(fit.predict(d.head(3)), "protocol", "multinomial predictions", **close)
    assert_as_r(li.emmeans(fit, "b").tidy(), "protocol", "multinomial means", **close)
    assert_as_r(li.anova(fit, type=2).tidy(), "protocol", "multinomial tests", **close)
    assert li.anova(fit).tidy()["statistic"][1] == pytest.approx(li.anova(fit, type=2).tidy()["statistic"][1])
    assert li.effects(fit, "x").tidy().groupby("x")["estimate"].sum().to_numpy() == pytest.approx(1)
    assert "top [b (v vs. u)]" in li.report(fit).to_text()
    with pytest.raises(li.LinealError, match="several linear predictors"):
        li.turning_points(fit, "x")


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda d: li.lm("y ~ x", d).summary(), r"print\(fit\)"),
        (lambda d: li.lm("y ~ x", d).coefs, "'coef'"),
        (lambda d: li.t_test("y ~ b", d, **{"var.equal": True}), "Use equal_var="),
        (lambda d: li.t_test("y ~ b", d, conf_level=0.9), "Use level="),
        (lambda d: li.lm("y ~ x", d, **{"na.action": "na.omit"}), "always dropped"),
        (lambda d: li.glm("k ~ x", d, family="poisson").predict(newdata=d), "Use new="),
        (lambda d: li.glm("k ~ x", d, family="poisson").predict(type="link"), "Use scale="),
        (lambda d: li.TukeyHSD, "li.tukey_hsd"),
    ],
)
def test_rs_spellings_get_ours(d, call, advice):
    with pytest.raises(li.LinealError, match=advice):
        call(d)
    assert not hasattr(li, "aov")


@pytest.mark.parametrize(
    ("call", "option"),
    [
        (lambda fit: li.anova(fit, type=2, coding="model"), "coding="),
        (lambda fit: fit.predict(level=0.9), "level="),
        (lambda fit: fit.predict(weights=2), "weights="),
        (lambda fit: fit.plot("qq", x="x"), "x="),
        (lambda fit: fit.plot("added_variable", by="a"), "by="),
        (lambda fit: li.emmeans(fit, "a").contrast("consecutive", reference="top"), "reference="),
        (lambda fit: li.simple_slopes(fit, "x", by="a", percentiles=[50]), "percentiles="),
        (lambda fit: li.johnson_neyman(fit, "a", by="x", at={"x": 1}), "at="),
        (lambda fit: li.cross_validate(fit, folds="b", groups="site"), "groups="),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(d, call, option):
    with pytest.raises(li.LinealError, match=option):
        call(li.lm("y ~ x * a", d))

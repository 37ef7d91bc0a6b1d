import numpy as np
import pandas as pd
import pytest
from oracle import answers, assert_as_r, cases

import lineal as li
from lineal.numerics.distributions.studentised_range import range_p_value
from lineal.numerics.distributions.tails import t_p_value

VARIANCES = {"power": li.var_power("z"), "exp": li.var_exp("z"), "fitted": li.var_power(), "ident": li.var_ident("a")}


def as_r(table, name, **tolerance):
    assert_as_r(table, "inference", name, **tolerance)


def test_influence_and_vif(d):
    fit = li.lm("y ~ x * a + m + b", d, weights="w0")
    result = li.influence(fit)
    as_r(result.tidy().head(6), "influence")
    as_r(result.tidy(), "influence flags")
    as_r({"dfbeta": result.dfbeta.head(3), "dfbetas": result.dfbetas.head(3)}, "dfbeta")
    as_r(li.influence(li.lm("count ~ z", d)).outlier_test(), "outlier")
    as_r(li.vif(fit).tidy(), "vif")


def test_ncv_test(d):
    fit, weighted = (li.lm("y ~ x + z + a", d, weights=weights) for weights in (None, "w"))
    tests = [li.ncv_test(weighted), li.ncv_test(fit, "~ z + b"), li.ncv_test(fit, "x + z + a", studentize=True)]
    as_r(pd.concat([test.tidy() for test in tests]), "ncv")


@pytest.mark.parametrize("case", cases("inference", "dw "))
def test_durbin_watson(d, case):
    n, side = case.split()
    as_r(li.durbin_watson(li.lm("y ~ x + b", d[: int(n)]), alternative=side).tidy(), f"dw {case}", rtol=1e-6)


@pytest.mark.parametrize("formula", cases("inference", "boxcox "))
def test_box_cox(d, formula):
    result = li.box_cox(d.w if formula == "w ~ 1" else li.lm(formula, d))
    as_r(result.tidy(), f"boxcox {formula}", atol=1e-3)  # R's is on a grid.
    pd.testing.assert_series_equal(result.inverse(result.transform(d.y)), d.y)


@pytest.mark.parametrize("case", [case for case in cases("inference", "gls ") if " " in case])
def test_gls_is_nlmes(d, case):
    name, method = case.split()
    fit = li.gls("y ~ x + a", d, variance=VARIANCES[name], method=method)
    as_r({**fit.glance(), **fit.tidy(), **li.anova(fit).tidy()}, f"gls {case}", rtol=1e-4)  # nlme stops early.
    pd.testing.assert_frame_equal(fit.predict(d, interval="prediction"), fit.predict(interval="prediction"))


def test_gls_fits_are_compared_only_where_that_is_valid(d):
    fit = li.gls("y ~ x + a", d, variance=li.var_exp("z"))
    as_r(li.anova(li.lm("y ~ x + a", d), fit).tidy(), "gls compare", rtol=1e-6)
    with pytest.raises(li.LinealError, match="method='ML'"):
        li.anova(fit.update(". ~ x"), fit)
    with pytest.raises(li.LinealError, match="not nested"):
        li.anova(li.gls("y ~ x + a", d, variance=li.var_ident("a")), fit)


def by_b(d):
    return li.emmeans(li.lm("y ~ a * b + x", d), "a", by="b", at={"x": 12})


MEANS = {
    "cells": lambda d: li.emmeans(li.lm("y ~ a * b + factor(k > 1) + poly(x, 2) + event + m", d, weights="w"), "a:b"),
    "proportional": lambda d: li.emmeans(li.lm("y ~ a * b + e + x", d), "a", weights="proportional"),
    "pairs": lambda d: by_b(d).pairs(),
    **{
        f"control {adjust}": lambda d, adjust=adjust: by_b(d).contrast("control", reference="Mid", adjust=adjust)
        for adjust in ("holm", "bonferroni", "fdr", "none")
    },
    "custom": lambda d: by_b(d).contrast({"one": {"top": -0.5, "Mid": -0.5, "low": 1}}),
    "poly": lambda d: li.emmeans(li.lm("y ~ many", d), "many").contrast("poly"),
    "logged": lambda d: li.emmeans(li.lm("log10(y) ~ a + x", d), "a"),
    "ratios": lambda d: MEANS["logged"](d).pairs(),
    "log1": lambda d: li.emmeans(li.lm("log(count + 1) ~ a + x", d), "a"),
    "logit": lambda d: li.emmeans(li.glm("event ~ a + x", d, family="binomial"), "a"),
    "odds": lambda d: MEANS["logit"](d).pairs(),
    "offset": lambda d: li.emmeans(li.glm("count ~ a + offset(log(w))", d, family="poisson"), "a", at={"w": 2}),
    "robust": lambda d: li.emmeans(li.lm("y ~ a * b + x", d, vcov="HC3"), "a").pairs(),
}


@pytest.mark.parametrize("name", MEANS)
def test_marginal_means_are_emmeans(d, name):
    result = MEANS[name](d)
    as_r(result.tidy(), f"emm {name}", rtol=1e-6, atol=1e-6)
    assert "nan" not in repr(result) + result.apa()


def test_what_cannot_be_estimated_is_nan_and_said_so(d):
    with pytest.warns(li.LinealWarning, match="cannot be estimated"):
        as_r(li.emmeans(li.lm("y ~ a * e", d), "a").tidy(), "emm empty")


def test_tukey(d):
    as_r(li.tukey_hsd(li.lm("y ~ many", d)).tidy(), "tukey many", rtol=1e-6, atol=1e-6)
    as_r(li.tukey_hsd(li.lm("y ~ e + a * b", d), "a:b", means="sequential").tidy(), "tukey cells", rtol=1e-5, atol=1e-5)


def test_the_studentised_range():
    grid = pd.DataFrame(answers("inference")["ptukey"])
    ours = [range_p_value(np.array([row.q]), int(row.k), row.df)[0] for row in grid.itertuples()]
    np.testing.assert_allclose(ours, grid.p, atol=1e-6)
    q = np.array([0, 0.3, 4, 12, 30])
    for df in (1, 2, 7, 300, 1e6, np.inf):  # The range of two is a t.
        np.testing.assert_allclose(range_p_value(q, 2, df), t_p_value(q / np.sqrt(2), df), rtol=1e-6)


def test_hypothesis(d):
    fit = li.lm("y ~ x * a + m", d, vcov="HC3")
    as_r(
        li.hypothesis(fit, ["x + x:atop = 0.5", "(Intercept) == 2 * aMid", "2 * x + 2 * x:atop - 1"]).tidy(),
        "hypothesis",
    )
    for bad, words in (("x * m = 0", "not linear"), ("X = 0", "Did you mean 'x'"), (["x = 0", "x = 1"], "contradict")):
        with pytest.raises(li.LinealError, match=words):
            li.hypothesis(fit, bad)


@pytest.mark.parametrize("case", cases("inference", "manova "))
def test_manova(d, case):
    fit = li.lm("cbind(y, y2, log(z)) ~ x + a * b", d)
    as_r(li.manova(fit, type=int(case[0]), test=case[2:]).tidy(), f"manova {case}")


def test_a_multivariate_fit_is_its_responses_fits_on_common_rows(d):
    fit, single = li.lm("cbind(m, log(y)) ~ x + a", d), li.lm("log(y) ~ x + a", d.dropna())
    pd.testing.assert_series_equal(fit.coef["log(y)"], single.coef, check_names=False)
    assert list(fit.tidy()["response"].unique()) == ["m", "log(y)"]
    assert (len(fit.predict(d[:3])), fit.augment().shape[0], len(fit.glance())) == (6, 116, 2)


def test_effect_sizes_and_standardised_coefficients(d):
    sizes = li.effect_sizes(li.lm("y ~ x * a + m", d)).tidy()
    as_r(sizes, "sizes")
    as_r(sizes, "size limits", atol=1e-4)
    as_r(li.standardize(li.lm("y ~ x * a + I(x^2) + m + log(z)", d)).tidy(), "standardize")


@pytest.mark.parametrize("options", [{}, {"vcov": "HC3"}, {"family": "binomial"}])
def test_hierarchical_steps_share_their_rows(d, options):
    steps = li.hierarchical("event", ["x", ["a", "b"], "m"], d, **options)
    assert [model.n for model in steps.models] == [116] * 3
    assert steps.tidy()["p_value"][1] == pytest.approx(li.anova(*steps.models[:2]).tidy()["p_value"][1])
    assert "Step 3, adding m: R² = " in steps.apa()


def test_tukeys_family_counts_only_what_can_be_estimated(d):
    with pytest.warns(li.LinealWarning, match="cannot be estimated"):
        pairs = [li.emmeans(li.lm("y ~ a * e", d), "a").pairs(adjust=adjust).tidy() for adjust in ("tukey", "none")]
    pd.testing.assert_frame_equal(*pairs)


def test_clustered_steps_of_a_glm_give_their_tests_degrees_of_freedom(d):
    steps = li.hierarchical("y", ["x", "z"], d, family="gaussian", cluster=d.index % 12, vcov="HC0")
    assert "F(1, 11)" in steps.apa()

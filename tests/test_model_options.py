"""Subsets, matrices, the rarer families, means of nested and transformed models, and doubts that must travel."""

import warnings

import numpy as np
import pandas as pd
import pytest
from oracle import REFERENCE, assert_as_r

import lineal as li

CLOSE = {"rtol": 2e-6, "atol": 1e-8}


def test_subset_is_rs(d):
    condition = "m > -0.5 & a != 'top'"
    fit = li.lm("y ~ poly(x, 2) + scale(z) + a", d, subset=condition)
    assert_as_r(fit.tidy(), "robust", "subset")
    assert_as_r(li.lm(fit.formula, d, subset=(d["m"] > -0.5) & (d["a"] != "top")).tidy(), "robust", "subset")
    assert fit.notes == [f"Only the rows where {condition} are used."]
    for subset, message in (("k", "true or false"), ("x > 1000", "no row")):
        with pytest.raises(li.LinealError, match=message):
            li.lm("y ~ x", d, subset=subset)


SUBSETTED = {
    "lm": lambda data, **options: li.lm("y ~ log(x - 8) + m", data, **options),
    "update": lambda data, **options: li.lm("y ~ x", data, **options).update(". ~ . + m"),
    "step": lambda data, **options: li.step(li.lm("y ~ x", data, **options), scope="~ . + m + a"),
    "glm": lambda data, **options: li.glm("event ~ x + m", data, family="binomial", **options),
    "gls": lambda data, **options: li.gls("y ~ x", data, variance=li.var_ident("a"), **options),
    "rlm": lambda data, **options: li.rlm("y ~ x", data, **options),
    "lasso": lambda data, **options: li.lasso("y ~ x + z", data, folds="many", **options),
    "hierarchical": lambda data, **options: li.hierarchical("y", ["x", "m"], data, **options),
    "forward_select": lambda data, **options: li.forward_select("y ~ x + a + m", data, seed=1, **options),
    "sem": lambda data, **options: li.sem("y ~ x + m", data, **options),
    "mediate": lambda data, **options: li.mediate(data, x="x", m="m", y="y", interval="sobel", **options),
}


@pytest.mark.parametrize("name", SUBSETTED)
def test_a_subset_is_the_filtered_data(d, tmp_path, name):
    expected = SUBSETTED[name](d[d["x"] > 8]).tidy()
    d.to_parquet(tmp_path / "a.parquet")
    streamed = [str(tmp_path / "*.parquet")] if name in ("lm", "update", "glm", "lasso", "sem") else []
    for data in (d, *streamed):
        result = SUBSETTED[name](data, subset="x > 8")
        pd.testing.assert_frame_equal(result.tidy(), expected, rtol=1e-6)
        assert "Only the rows where x > 8" in " ".join(result.to_text().split())


@pytest.mark.parametrize("term", ["log(m)", "sqrt(m)", "I(m^0.5)", "qlogis(m)"])
def test_undefined_arithmetic_is_refused_by_every_route(d, tmp_path, term):
    d.to_parquet(tmp_path / "a.parquet")
    for data in (d, str(tmp_path / "*.parquet")):
        with pytest.raises(li.LinealError, match="is undefined in"):
            li.lm(f"y ~ {term}", data)


def test_a_matrix_is_a_predictor_or_a_response(d):
    data = {"y": d["y"], "b": d["b"], "M": d[["x", "z"]]}
    fit = li.lm("y ~ M * b", data)
    assert_as_r(fit.tidy(), "robust", "matrix")
    assert list(fit.coef.index[1:3]) == ["Mx", "Mz"]
    spread = li.lm("y ~ (x + z) * b", d)
    pd.testing.assert_frame_equal(fit.predict(data), spread.predict())
    pd.testing.assert_frame_equal(li.emmeans(fit, "b").tidy(), li.emmeans(spread, "b").tidy())
    several = li.lm("M ~ b", {"M": d[["x", "z"]].to_numpy(), "b": d["b"]})
    pd.testing.assert_frame_equal(li.manova(several).tidy(), li.manova(li.lm("cbind(x, z) ~ b", d)).tidy())


def test_a_matrix_in_an_r_file():
    path = REFERENCE / "matrix.rds"
    for data in (path, li.read(path)):
        assert_as_r(li.lm("y ~ M * b", data).tidy(), "robust", "matrix")


def test_the_rarer_families(d):
    fit = li.glm("y ~ x + a", d, family="inverse.gaussian", weights="w")
    assert_as_r(fit.tidy(), "robust", "inverse gaussian", **CLOSE)
    assert_as_r(fit.glance(), "robust", "inverse gaussian glance", **CLOSE)
    assert_as_r(
        li.glm("y ~ x + a", d, family="quasi", link="log", variance="mu^2").tidy(), "robust", "quasi mu^2", **CLOSE
    )
    assert_as_r(
        li.glm("count ~ z", d, family="quasi", link="sqrt", variance="mu").tidy(), "robust", "quasi mu", **CLOSE
    )
    assert_as_r(li.glm("y ~ x", d, family="quasi").tidy(), "robust", "quasi constant", **CLOSE)


def test_an_estimated_dispersion_is_tested_by_f(d):
    fit = li.glm("y ~ x + a", d, family="gamma", link="log")
    assert_as_r(li.anova(fit).tidy(), "robust", "gamma F", **CLOSE)
    assert li.anova(fit.update(". ~ 1"), fit).tidy()["p_value"][1] == pytest.approx(fit.glance()["p_value"][0])
    assert "F(3, 116)" in fit.apa()


@pytest.mark.parametrize("family", ["gamma", "gaussian", "inverse_gaussian"])
def test_a_constant_weight_does_not_move_pseudo_r_squared(d, family):
    shares = [li.glm("y ~ x", d.assign(c=c), family=family, weights="c").glance()["r2_cox_snell"][0] for c in (1, 10)]
    assert shares[0] == pytest.approx(shares[1])


def test_a_scheme_of_contrasts_applies_to_an_ordered_column(d):
    ordered = d.assign(a=pd.Categorical(d["a"], ["low", "Mid", "top"], ordered=True))
    pd.testing.assert_series_equal(li.lm("y ~ a", ordered, contrasts="treatment").coef, li.lm("y ~ a", d).coef)


def test_means_of_nested_factors(d):
    d = d.assign(s=d["a"] + " " + d["e"])
    fit = li.lm("y ~ a / s + x + b", d)
    assert_as_r(li.emmeans(fit, "a").tidy(), "robust", "means nested")
    assert_as_r(li.emmeans(li.lm("y ~ a / e + x + b", d), "a").tidy(), "robust", "means nested")
    assert_as_r(li.emmeans(li.lm("y ~ a / s + b", d), "b").tidy(), "robust", "means nested other")
    inner = li.emmeans(fit, "s", by="a")
    assert (len(inner.tidy()), len(inner.pairs().tidy())) == (8, 7)
    assert sorted(inner.tidy()["estimate"]) == pytest.approx(sorted(li.emmeans(fit, "s").tidy()["estimate"]))
    proportional = li.emmeans(li.lm("y ~ a / s", d), "a", weights="proportional").tidy().set_index("a")["estimate"]
    assert proportional.to_dict() == pytest.approx(d.groupby("a")["y"].mean().to_dict())


def test_means_undo_a_scaled_log_and_a_transform_under_a_link(d):
    for response in ("100 * log(y)", "I(log(y) / 0.01)", "I(-log10(y))"):
        assert_as_r(li.emmeans(li.lm(f"{response} ~ a + x", d), "a").tidy(), "robust", "means 100 log")
    fit = li.glm("sqrt(y) ~ a + x", d, family="gamma", link="log")
    assert_as_r(li.emmeans(fit, "a").tidy(), "robust", "means under a link", **CLOSE)


def test_a_ratio_is_not_an_interaction(d):
    report = li.report(li.lm("y ~ log(x / z)", d)).to_text()
    assert "slope of" not in report
    assert "x × z" not in report


def test_an_infinite_estimate_is_never_a_number(d):
    with pytest.warns(li.LinealWarning, match="Separation"):
        fit = li.glm("event ~ x + a", d.assign(event=d["event"].mask(d["a"] == "top", 1)), family="binomial")
    assert np.isfinite(fit.coef.drop("atop")).all()
    assert fit.coef["atop"] == np.inf
    assert fit.apa("atop") == "infinite, owing to separation"
    assert "a [top],∞," in li.table(fit, exponentiate=True).to_csv()
    means = li.emmeans(fit, "a")
    assert means.tidy()["estimate"][2] == 1
    assert np.isinf(means.pairs().tidy()["estimate"]).tolist() == [False, True, True]


DOUBTFUL = {
    "cut": lambda d: li.lm("y ~ cut(x, c(5, 10, 15))", d),
    "spelling": lambda d: li.t_test("y ~ I(a == 'top' | a == 'mid')", d),
    "response on the right": lambda d: li.lm("y ~ x + y", d),
    "perfect": lambda d: li.lm("I(2 * x) ~ x", d),
    "fractional successes": lambda d: li.glm("event ~ x", d, family="binomial", weights="w"),
    "empty cell": lambda d: li.emmeans(li.lm("y ~ a * e", d), "a"),
    "no test": lambda d: li.anova(li.lm("y ~ many", d, cluster="a:b")),
    "table": lambda d: li.table(li.lm("y ~ x", d, cluster="a", vcov="HC1")),
}


@pytest.mark.parametrize("name", DOUBTFUL)
def test_every_warning_reaches_the_saved_result(d, name):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = DOUBTFUL[name](d)
    assert caught
    printed = " ".join(result.to_text().split())
    assert [str(each.message) for each in caught if str(each.message) not in printed] == []


def test_residuals_against_a_column(d):
    axes = li.lm("y ~ x", d).plot("residuals", x=["z", "a"]).axes
    assert [each.get_xlabel() for each in axes] == ["z", "a"]
    assert li.lm("y ~ x", d).plot("residuals", by="a").legends


def test_a_label_that_some_groups_lack_has_no_mean_over_the_groups():
    data = {"school": list("NNNNNNSSSS"), "room": list("AABBCCAABB"), "y": [1, 3, 4, 6, 7, 9, 3, 5, 8, 10]}
    with pytest.warns(li.LinealWarning, match="cannot be estimated"):
        means = li.emmeans(li.lm("y ~ school / room", data), "room").tidy()
    assert means["estimate"].tolist() == pytest.approx([3, 7, np.nan], nan_ok=True)


@pytest.mark.parametrize("groups", ["a/b", "a:b", "a * b", "~ a/b"])
def test_groups_of_two_coded_columns_are_their_cells(groups):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"a": np.arange(80) % 2 + 1, "b": np.arange(80) // 40 + 1, "y": rng.normal(size=80)})
    table["cell"] = table["a"] * 10 + table["b"]
    found, expected = (li.gls("y ~ 1", table, variance=li.var_ident(each)) for each in (groups, "cell"))
    assert found.log_lik == pytest.approx(expected.log_lik, rel=1e-10)
    fit = li.lm("y ~ 1", table)
    found, expected = (li.cross_validate(fit, folds=each).glance()["mse"][0] for each in (groups, "cell"))
    assert found == pytest.approx(expected, rel=1e-10)
    with pytest.raises(li.LinealError, match="cannot name groups"):
        li.cross_validate(fit, groups="a + b")

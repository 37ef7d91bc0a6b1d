import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from oracle import REFERENCE, assert_as_r
from scipy import optimize, special, stats
from typer.testing import CliRunner

import lineal as li
from lineal.cli.commands import app
from lineal.numerics.vector_glm.inflated_information import expected_information
from lineal.numerics.vector_glm.zero_inflated import ZeroInflated

MODELS = {
    "poisson": ("fish ~ x + bait", "~ z + camp", {"offset": "log(hours)"}),
    "negbin": ("bites ~ x + bait", "~ z + x", {"family": "negative_binomial"}),
    "constant": ("fish ~ x", "~ 1", {}),
    "offset": ("fish ~ x", "~ z + offset(hours / 10)", {}),
    "weighted": ("bites ~ x * bait", "z", {"family": "negative_binomial", "weights": "w"}),
    "cells": ("fish ~ 0 + bait", "~ 0 + camp", {}),
}


@cache
def catches():
    return pd.read_csv(REFERENCE / "catches.csv")


def inflated(formula, zero, data=None, **options):
    return li.glm(formula, catches() if data is None else data, zero=zero, **{"family": "poisson", **options})


@cache
def fitted(name, **more):
    formula, zero, options = MODELS[name]
    return inflated(formula, zero, **options, **more)


def as_pscl(table, name, rtol=1e-5):
    assert_as_r(table, "zero_inflated", name, rtol=rtol, atol=1e-6)


def verdicts(fit):
    return li.check(fit).tidy().set_index("check")["verdict"]


@pytest.mark.parametrize("name", MODELS)
def test_fits_agree_with_pscl(name):
    as_pscl(fitted(name).tidy(), f"tidy {name}")
    as_pscl(fitted(name).glance(), f"glance {name}", rtol=1e-6)


@pytest.mark.parametrize("name", ["poisson", "negbin"])
def test_predictions_agree_with_pscl(name):
    fit = pickle.loads(pickle.dumps(fitted(name)))
    new = catches()[:4]
    as_pscl(fit.predict(new), f"mean {name}")
    as_pscl(fit.predict(new, component="zero"), f"zero {name}")
    as_pscl(fit.predict(new, component="count"), f"count {name}")
    as_pscl(fit.predict(new, counts=range(4)), f"probability {name}")
    as_pscl({"pearson": fit.residuals[:6]}, f"residuals {name}")
    np.testing.assert_allclose(fit.augment()["fitted"], fit.predict()["estimate"])
    assert fit.predict(catches()[9:12], counts=[0, 2], interval="confidence")["conf_low"].isna().sum() == 2


def test_tests_errors_and_means_agree_with_r():
    fit = fitted("negbin")
    as_pscl(fitted("poisson", vcov="HC0").tidy(), "HC0")
    as_pscl(fitted("poisson", cluster="lake", vcov="HC0").tidy(), "clustered")
    as_pscl(fitted("poisson").glance(), "null")
    as_pscl(li.anova(fit).tidy(), "terms")
    as_pscl(li.anova(fit.update(". ~ . - bait", zero="~ . - x"), fit).tidy()[1:], "nested fits")
    as_pscl(li.emmeans(fit, "bait").tidy(), "means")
    as_pscl(li.emmeans(inflated("fish ~ x", "~ z + camp"), "camp").tidy(), "means by the zero part")
    part = li.emmeans(fitted("poisson"), "camp", component="zero").pairs().tidy()
    assert part["estimate"][0] == pytest.approx(fitted("poisson").tidy(exponentiate=True)["estimate"].iloc[-1])


def test_errors_allow_for_theta():
    """The likelihood is written afresh here, and differenced."""
    data = catches().dropna()
    fit = inflated("bites ~ x", "~ z", family="negative_binomial")

    def log_chances(p, y, rows):
        theta = np.exp(p[4])
        pi = special.expit(p[2] + p[3] * rows.z)
        counts = stats.nbinom.pmf(y, theta, theta / (theta + np.exp(p[0] + p[1] * rows.x)))
        return np.log((y == 0) * pi + (1 - pi) * counts).to_numpy()

    def slopes(function, p):
        return np.array([(function(p + step) - function(p - step)) / 2e-4 for step in 1e-4 * np.eye(5)])

    def scores(p):
        return slopes(lambda q: log_chances(q, data.bites, data), p)

    best = np.append(fit.coef, np.log(fit.statistics["theta"]))
    bread = np.linalg.inv(-slopes(lambda p: scores(p).sum(axis=1), best))
    gradient = slopes(lambda p: np.exp(log_chances(p, 1, data[:1])), best)[:, 0]
    for vcov, covariance in {None: bread, "HC0": bread @ scores(best) @ scores(best).T @ bread}.items():
        fit = inflated("bites ~ x", "~ z", family="negative_binomial", vcov=vcov)
        np.testing.assert_allclose(fit.vcov, covariance[:4, :4], rtol=1e-4)
        error = fit.predict(data[:1], counts=1)["std_error"].item()
        assert error == pytest.approx(np.sqrt(gradient @ covariance @ gradient), rel=1e-4)


@pytest.mark.parametrize("root", [0.0, 1e-3, 0.12, 2.0])
def test_the_derivatives_are_exact(root):
    y = np.array([0, 0, 1, 4, 60, 3000.0])
    point = np.array([[0.3, 2, -1, 1, 4.3, 8], [-1, 2, 0, -4, 1, 0.5], np.full(6, root)])

    def terms(at):
        return ZeroInflated(None).terms(y, at[:2], at[2, :1])

    for j, step in enumerate(1e-6 * np.eye(3)[:, :, None]):
        up, down = terms(point + step), terms(point - step)
        np.testing.assert_allclose(terms(point).scores[j], (up.log_lik - down.log_lik) / 2e-6, rtol=1e-5, atol=1e-6)
        for k in range(j, 3):
            curvature = (down.scores[k] - up.scores[k]) / 2e-6
            np.testing.assert_allclose(terms(point).curvatures[j, k], curvature, rtol=1e-5, atol=1e-6)


def test_marginal_effects_go_through_both_parts():
    fit = fitted("negbin")
    data = catches().dropna()
    up, down = (fit.predict(data.assign(x=data.x + step))["estimate"].mean() for step in (1e-4, -1e-4))
    slope = li.marginal_effects(fit, "x").tidy()
    assert slope["estimate"][0] == pytest.approx((up - down) / 2e-4, rel=1e-6)
    x, z = fit.model_matrix().to_numpy(), np.column_stack([np.ones(len(data)), data.z, data.x])

    def average(b):
        pi = special.expit(z @ b[4:])
        return np.mean(np.exp(x @ b[:4]) * (1 - pi) * (b[1] - pi * b[6]))

    gradient = optimize.approx_fprime(fit.coef.to_numpy(), average)
    assert slope["std_error"][0] == pytest.approx(np.sqrt(gradient @ fit.vcov @ gradient), rel=1e-5)


def test_rows_are_dropped_once_and_weights_count_as_rows():
    fit = fitted("weighted")
    assert "4 of 400 rows dropped for missing values (x: 2, z: 3)." in fit.notes
    repeated = catches().loc[catches().index.repeat(catches().w)].reset_index(drop=True)
    plain = inflated(fit.formula, "~ z", repeated, family="negative_binomial")
    pd.testing.assert_frame_equal(fit.tidy(), plain.tidy(), rtol=1e-7)
    pd.testing.assert_frame_equal(fit.glance().drop(columns="n"), plain.glance().drop(columns="n"), rtol=1e-7)


def test_units_origins_and_a_given_theta_change_nothing():
    fit = fitted("negbin")
    moved = fit.update(data=catches().assign(x=catches().x * 1e4 + 1.7e9))
    pd.testing.assert_frame_equal(moved.glance(), fit.glance(), rtol=1e-7)
    pd.testing.assert_frame_equal(moved.predict(), fit.predict(), rtol=1e-6)
    given = fitted("negbin", theta=fit.statistics["theta"])
    np.testing.assert_allclose(given.coef, fit.coef)
    assert given.aic == pytest.approx(fit.aic - 2)


def test_a_dot_stands_for_the_count_parts_terms():
    fit = inflated("fish ~ x + camp + offset(log(hours))", "~ . + z")
    assert "zero='~ x + camp + z'" in fit.call
    assert list(fit.update(". ~ . - camp").coef.index[2:]) == list(fit.coef.index[3:])


def test_an_aliased_column_is_left_out_of_either_part():
    fit = inflated("bites ~ x + I(2 * x) + bait", "~ z + I(-z) + x", family="negative_binomial")
    pd.testing.assert_frame_equal(fit.tidy().dropna().reset_index(drop=True), fitted("negbin").tidy(), rtol=1e-6)
    assert verdicts(fit)["collinearity (zero part)"] == "problem"
    assert li.anova(fit, type=1).tidy()["df"].tolist() == [1, 0, 2, 1, 0, 1]


def test_type_three_tests_recode_the_zero_part():
    tests = [li.anova(inflated("fish ~ x", "~ z * camp", contrasts=each), type=3).tidy() for each in (None, "sum")]
    pd.testing.assert_frame_equal(*tests, rtol=1e-6)


def test_streamed_rows_give_the_same_fit(tmp_path):
    data = catches().sort_values("camp")
    for j in range(2):
        data[200 * j : 200 * (j + 1)].to_parquet(tmp_path / f"{j}.parquet")
    options = {"family": "negative_binomial", "cluster": "lake"}
    streamed, loaded = (
        inflated("bites ~ x", "~ z + camp", each, **options) for each in (f"{tmp_path}/*.parquet", data)
    )
    assert streamed.problem.is_streamed
    pd.testing.assert_frame_equal(streamed.tidy(), loaded.tidy(), rtol=1e-7)
    pd.testing.assert_frame_equal(li.emmeans(streamed, "camp").tidy(), li.emmeans(loaded, "camp").tidy(), rtol=1e-7)
    assert verdicts(streamed).equals(verdicts(loaded))


@pytest.mark.parametrize("alpha", [2e-4, 0.3, 4.0])
def test_expected_information_is_the_variance_of_the_scores(alpha):
    family = ZeroInflated(None)
    counts = np.arange(2000.0)
    etas = np.array([[1.5], [-0.4]])
    terms = family.terms(counts, np.repeat(etas, len(counts), axis=1), np.sqrt([alpha]))
    variance = (terms.scores * np.exp(terms.log_lik)) @ terms.scores.T
    np.testing.assert_allclose(expected_information(family, etas, np.sqrt([alpha]))[0], variance, rtol=1e-5)


def test_clusters_take_cr2_as_it_is_defined():
    """Each row stands for a working row for each count, as a categorical model's does for each category."""
    data = catches().dropna()
    fit = inflated("fish ~ x", "~ z", data, cluster="lake")
    counts = np.arange(150)

    def probabilities(coef):
        share = special.expit(coef[2] + coef[3] * data[["z"]].to_numpy())
        mean = np.exp(coef[0] + coef[1] * data[["x"]].to_numpy())
        return share * (counts == 0) + (1 - share) * stats.poisson.pmf(counts, mean)

    best = fit.coef.to_numpy()
    roots = np.sqrt(np.maximum(probabilities(best), 1e-300))
    design = np.stack([(probabilities(best + h) - probabilities(best - h)) / 2e-5 / roots for h in np.eye(4) * 1e-5], 2)
    scores = design[np.arange(len(data)), data["fish"]] / roots[np.arange(len(data)), data["fish"], None]
    whitener = np.linalg.inv(np.linalg.cholesky(np.einsum("ikj,ikl->jl", design, design))).T
    adjusted = []
    for rows in data.groupby("lake").indices.values():
        basis = design[rows].reshape(-1, 4) @ whitener
        leverages, vectors = np.linalg.eigh(basis.T @ basis)
        adjusted.append(whitener @ vectors @ (scores[rows].sum(axis=0) @ whitener @ vectors / np.sqrt(1 - leverages)))
    np.testing.assert_allclose(fit.vcov, np.transpose(adjusted) @ adjusted, rtol=1e-5)
    assert (fit.tidy()["df"] < data["lake"].nunique()).all()


def test_clustered_fits_predict_counts_and_name_a_lack_of_inflation():
    data = catches().dropna()
    fits = [inflated("bites ~ x", "~ z", family="negative_binomial", cluster="lake", vcov=v) for v in (None, "HC0")]
    adjusted, plain = (fit.predict(data.head(1), counts=[0, 1])["std_error"] for fit in fits)
    np.testing.assert_allclose(adjusted, plain, rtol=0.2)
    with pytest.warns(li.LinealWarning, match="no extra zeros"):
        fit = inflated(
            "few ~ x", "~ 1", data.assign(few=np.resize([0, 2, 2, 1, 1, 1, 2, 1], len(data))), cluster="lake"
        )
    assert fit.coef.iloc[-1] == -np.inf


def test_imputations_are_pooled():
    copies = [catches().fillna({"x": value, "z": 2 + value}) for value in (-1, 1)]
    pooled = inflated("fish ~ x", "~ z", li.imputed(copies))
    each = [inflated("fish ~ x", "~ z", copy).coef for copy in copies]
    np.testing.assert_allclose(pooled.coef, np.mean(each, axis=0))
    assert "odds of being a structural zero" in " ".join(li.report(pooled).to_text().split())


def test_a_survey_sample_gives_the_clustered_fit():
    data = catches().assign(w=lambda d: d.w + 1)
    fit = inflated("fish ~ x", "~ z + camp", li.survey(data, weights="w", cluster="lake")).update(zero="~ . - camp")
    np.testing.assert_allclose(
        fit.vcov, inflated("fish ~ x", "~ z", data, weights="w", cluster="lake", vcov="HC0").vcov
    )


def test_searches_keep_the_zero_part():
    data = catches().dropna()
    found = li.step(inflated("fish ~ x + bait + z + w", "~ z", data, offset="log(hours)"), criterion="bic")
    assert found.model.problem.formulas == "fish ~ x + bait + offset(log(hours)), zero ~ z"
    assert found.tidy()["bic"].iloc[-1] == pytest.approx(found.model.bic)
    steps = li.hierarchical("fish", ["x", "bait"], data, family="poisson", zero="~ z")
    assert steps.tidy()["statistic"][1] == pytest.approx(li.anova(steps.models[1]).tidy()["statistic"][1])


@pytest.mark.parametrize("zero", ["~ 1", "~ x"])
def test_no_inflation_is_named_and_gives_the_plain_fit(zero):
    data = pd.DataFrame({"x": np.repeat([0, 1, 2.0], 20), "y": np.tile([0, 1, 1, 2, 1, 2, 3, 1, 2, 2], 6)})
    with pytest.warns(li.LinealWarning, match="no extra zeros"):
        fit = inflated("y ~ x", zero, data)
    plain = li.glm("y ~ x", data, family="poisson")
    table = fit.tidy()
    assert table["estimate"][2] == -np.inf
    assert fit.log_lik == pytest.approx(plain.log_lik, abs=1e-9)
    pd.testing.assert_frame_equal(table[:2].drop(columns="component"), plain.tidy(), atol=1e-7)
    pd.testing.assert_frame_equal(fit.predict(), plain.predict(), atol=1e-5)
    assert li.check(fit).tidy()["remedy"].tolist() == ["refit without zero="]


@pytest.mark.parametrize(
    ("formula", "zero", "part"), [("fish ~ x + bait", "~ z", "count"), ("fish ~ x", "~ bait", "zero")]
)
def test_separation_is_named_by_its_part(formula, zero, part):
    data = catches().assign(fish=lambda d: d.fish.where(d.bait != "lure", 0))
    with pytest.warns(li.LinealWarning, match=f"Separation: in the {part} part, '?bait"):
        table = inflated(formula, zero, data).tidy()
    others = inflated(formula, zero, data[data.bait != "lure"]).tidy()
    assert np.isinf(table["estimate"]).tolist() == (table["term"] == "baitlure").tolist()
    pd.testing.assert_frame_equal(table.dropna().reset_index(drop=True), others, rtol=1e-5)


def test_counts_without_overdispersion_give_the_poisson_fit():
    data = catches().assign(fish=lambda d: d.fish.clip(upper=3))
    with pytest.warns(li.LinealWarning, match="Theta is infinite"):
        fit = inflated("fish ~ x", "~ z", data, family="negative_binomial")
    assert fit.statistics["theta"] == np.inf
    pd.testing.assert_frame_equal(fit.tidy(), inflated("fish ~ x", "~ z", data).tidy(), rtol=1e-6)


def test_a_step_that_beats_the_finite_maximum_is_found():
    """The last three rows are zeros, and making only those structural gains more than any smooth inflation."""
    y = np.append(np.tile([0, 1, 1, 2, 3, 2, 1, 4, 2, 0], 6)[:-1], [0, 0, 0])
    data = pd.DataFrame({"z": np.arange(len(y)), "y": y})
    with pytest.warns(li.LinealWarning, match="Separation: in the zero part"):
        fit = inflated("y ~ 1", "~ z", data)
    assert fit.log_lik == pytest.approx(li.glm("y ~ 1", data[:-3], family="poisson").log_lik, abs=1e-6)


def test_huge_counts_keep_their_digits():
    data = catches().dropna().assign(k=lambda d: d.bites * 10**8)
    fit = inflated("k ~ x", "~ z", data, family="negative_binomial")
    limits = [
        li.glm("k ~ x", data, family="gamma", link="log", subset="k > 0"),
        li.glm("k == 0 ~ z", data, family="binomial"),
    ]
    np.testing.assert_allclose(fit.coef, np.concatenate([each.coef for each in limits]), rtol=1e-5)


@pytest.mark.parametrize(
    ("formula", "zero", "options", "words"),
    [
        ("I(fish + 1) ~ x", "~ 1", {}, "has no zeros"),
        ("I(0 * fish) ~ x", "~ 1", {}, "same in every row"),
        ("z ~ x", "~ 1", {}, "whole counts"),
        ("fish ~ x", "~ 1", {"family": "quasipoisson"}, "zero= is for family='poisson'"),
        ("w ~ x", "~ 1", {"family": "ordinal"}, "zero="),
        ("fish ~ x", "~ 1", {"link": "sqrt"}, "log link"),
        ("fish ~ x", "~ 1", {"method": "firth"}, "no penalty"),
        ("fish ~ x", "~ 1", {"vcov": "NW"}, "Newey and West"),
        ("fish ~ x", True, {}, "must be a formula"),
        ("fish ~ x", "fish ~ z", {}, "no response"),
        ("fish ~ x", "~ fish", {}, "its own zeros"),
        ("fish ~ x", "~ 0", {}, "nothing to estimate"),
        ("fish ~ 0", "~ 1", {}, "nothing to estimate"),
        ("fish ~ x", "~ (1 | lake)", {}, "no random terms"),
        ("fish ~ x", "~ kamp", {}, "camp"),
        ("fish ~ x | z", None, {}, "zero="),
    ],
)
def test_refusals(formula, zero, options, words):
    with pytest.raises(li.LinealError, match=words):
        inflated(formula, zero, **options)


@pytest.mark.parametrize(
    "options", [{"counts": -1}, {"counts": [0.5]}, {"counts": 1, "component": "zero"}, {"scale": "link"}]
)
def test_predictions_that_have_no_meaning_are_refused(options):
    with pytest.raises(li.LinealError, match=r"counts=|component"):
        fitted("constant").predict(**options)


def test_check_offers_a_zero_part_and_then_judges_it():
    plain = li.glm("fish ~ x + bait", catches(), family="poisson", offset="log(hours)")
    finding = li.check(plain).tidy().set_index("check").loc["zeros"]
    assert finding["verdict"] == "problem"
    assert "zero='~ 1'" in finding["remedy"]
    assert li.check(fitted("poisson")).passed
    assert verdicts(fitted("poisson").update("bites ~ ."))["overdispersion"] == "problem"
    bent = catches().assign(fish=lambda d: d.fish.where((d.z - 2).abs() > 0.7, 0))
    found = li.check(fitted("poisson").update(data=bent)).tidy().set_index("check").loc["linearity (zero part)"]
    assert found["verdict"] == "problem"
    assert found["remedy"] == 'fit.update(zero="~ . - z + ns(z, 4)")'


def test_the_test_of_zeros_is_van_den_broeks_for_a_constant_mean():
    y = np.repeat(np.arange(6), [2900, 3500, 2250, 950, 300, 100])
    chance = np.exp(-y.mean())
    score = (np.sum(y == 0) - len(y) * chance) / np.sqrt(len(y) * chance * (1 - chance - y.mean() * chance))
    checks = li.check(li.glm("y ~ 1", {"y": y}, family="poisson")).tidy().set_index("check")
    assert checks["p_value"]["zeros"] == pytest.approx(stats.norm.sf(score), abs=0.01)


def test_the_rootogram_hangs_the_observed_from_the_expected():
    fit = fitted("constant")
    (axes,) = fit.plot("rootogram").axes
    expected = fit.predict(counts=range(5)).groupby("response")["estimate"].sum()
    np.testing.assert_allclose(axes.lines[0].get_ydata()[:5] ** 2, expected)
    assert [round(bar.get_height() ** 2) for bar in axes.patches[:5]] == np.bincount(fit.augment()["fish"])[:5].tolist()
    with pytest.raises(li.LinealError, match="Poisson or negative binomial"):
        li.lm("fish ~ x", catches()).plot("rootogram")


def test_command():
    arguments = ["fit", str(REFERENCE / "catches.csv"), "fish ~ x", "--zero", "~ 1"]
    assert str(fitted("constant")) in CliRunner().invoke(app, [*arguments, "--family", "poisson"]).output
    assert CliRunner().invoke(app, arguments).exit_code


def test_a_report_names_the_offsets():
    women = li.dataset("mroz")
    fit = li.glm("child618 ~ educw", women, family="poisson", offset="log(agew)", zero="~ offset(agew / 50)")
    assert "with an offset of log(agew) and an offset of agew / 50 in the zero part" in li.report(fit).to_markdown()
    plain = li.glm("child618 ~ educw", women, family="poisson", offset=np.log(women["agew"]))
    assert "with an offset. " in li.report(plain).to_markdown()

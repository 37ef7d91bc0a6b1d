"""Ordinal and multinomial regression."""

import numpy as np
import pandas as pd
import pytest
from oracle import assert_as_r
from typer.testing import CliRunner

import lineal as li
from lineal.cli.commands import app
from lineal.data.value_labels import labelled_dtype
from lineal.numerics.vector_glm.categorical import Multinomial, Ordinal
from lineal.numerics.vector_glm.likelihood import VectorLikelihood
from lineal.numerics.vector_glm.newton import fit as maximum_of

FAMILIES = ["ordinal", "multinomial"]
FORMULAS = {"ordinal": "rating ~ x + a + b", "multinomial": "e ~ x + b + flag"}
CLOSE = {"rtol": 1e-5, "atol": 1e-6}  # multinom searches without second derivatives.


@pytest.fixture
def rated(d):
    return d.assign(rating=np.digitize(d["y"], [9, 12, 15]))


def simulated(n, seed=1, slopes=(1, 1, 1)):
    """Each threshold has its own slope on x."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.uniform(-1, 1, n), "z": rng.normal(size=n), "g": rng.integers(0, 9, n).astype(str)})
    latent = np.outer(data["x"], slopes) + (data["z"].to_numpy() / 2 + rng.logistic(size=n))[:, None]
    return data.assign(y=(latent > [-1.5, 0, 1.5]).sum(axis=1))


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_ordinal_fit_is_that_of_clm(rated, link):
    fit = li.glm("rating ~ x + a * b + offset(z / 9)", rated, family="ordinal", link=link, weights="k")
    assert_as_r(fit.tidy(), "categorical", f"tidy {link}", rtol=1e-7)
    assert_as_r(fit.glance(), "categorical", f"glance {link}")
    assert_as_r(fit.predict(rated.head(3), interval="confidence"), "categorical", f"predict {link}", rtol=1e-6)


def test_multinomial_fit_is_that_of_multinom(rated):
    fit = li.glm(FORMULAS["multinomial"], rated, family="multinomial", weights="w", reference="q")
    assert_as_r(fit.tidy(), "categorical", "tidy multinomial", **CLOSE)
    assert_as_r(fit.glance(), "categorical", "glance multinomial")
    assert fit.tidy()["response"].unique().tolist() == ["p", "z"]
    assert "The reference outcome is q." in fit.notes
    first = li.glm(fit.formula, rated, family="multinomial", weights="w")
    pd.testing.assert_frame_equal(fit.predict(), first.predict())


def test_profile_limits(rated):
    found = li.glm(FORMULAS["ordinal"], rated, family="ordinal").tidy(interval="profile")
    assert_as_r(found[3:], "categorical", "profile", rtol=1e-4, atol=1e-4)  # R interpolates its profile.


@pytest.mark.parametrize("family", FAMILIES)
def test_nested_fits_and_probabilities(rated, family):
    fit = li.glm(FORMULAS[family], rated, family=family)
    assert_as_r(li.anova(fit.update(". ~ x"), fit).tidy(), "categorical", f"nested {family}")
    with pytest.raises(li.LinealError, match="not nested"):
        li.anova(fit.update(". ~ z"), fit)
    means = li.emmeans(fit, "a") if family == "ordinal" else li.emmeans(fit, "b", weights="proportional")
    assert_as_r(means.tidy(), "categorical", f"probabilities {family}", **CLOSE)
    if family == "ordinal":
        assert_as_r(means.pairs().tidy(), "categorical", "differences ordinal", **CLOSE)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("vcov", ["HC0", "HC2", "HC3", "CR2"])
def test_robust_errors(rated, family, vcov):
    options = {"cluster": "site"} if vcov == "CR2" else {"vcov": vcov}
    fit = li.glm(FORMULAS[family], rated, family=family, **options)
    assert_as_r(fit.tidy(), "categorical", f"errors {vcov} {family}", **CLOSE)
    last = fit.problem.terms.labels[-1]
    compared = li.anova(fit.update(f". ~ . - {last}"), fit).tidy()
    assert compared["p_value"].iloc[-1] == pytest.approx(li.anova(fit, type=2).tidy()["p_value"].iloc[-1])


def test_clustered_errors_are_those_of_sandwich(rated):
    fit = li.glm(FORMULAS["ordinal"], rated, family="ordinal", cluster="site", vcov="HC0")
    assert_as_r(fit.tidy(), "categorical", "clustered ordinal", rtol=1e-7)


def test_proportional_odds_are_tested_term_by_term(rated):
    assert_as_r(li.check(li.glm(FORMULAS["ordinal"], rated, family="ordinal")).by_term, "categorical", "parallel", 1e-6)
    for options in ({}, {"vcov": "HC0"}):
        checks = li.check(li.glm("y ~ x + z", simulated(1000, slopes=(0, 1, 2)), family="ordinal", **options))
        assert checks.by_term["verdict"].tolist() == ["problem", "ok"]
    assert li.check(li.glm("y ~ x + z", simulated(1000), family="ordinal")).passed


@pytest.mark.parametrize("family", FAMILIES)
def test_a_table_of_counts_is_its_cases(rated, family):
    cases = rated[["rating", "b", "flag"]]
    counts = cases.value_counts().reset_index()
    whole = li.glm("rating ~ b + flag", cases, family=family)
    fit = li.glm("rating ~ b + flag", counts, family=family, weights="count")
    pd.testing.assert_frame_equal(fit.tidy(), whole.tidy())
    pd.testing.assert_frame_equal(fit.glance().drop(columns="n"), whole.glance().drop(columns="n"))
    pd.testing.assert_frame_equal(li.check(fit).tidy(), li.check(whole).tidy())
    pd.testing.assert_frame_equal(li.step(fit, criterion="bic").tidy(), li.step(whole, criterion="bic").tidy())
    np.testing.assert_allclose(li.confusion(fit).counts, li.confusion(whole).counts)
    assert len(li.cross_validate(fit, folds=2, seed=1).predictions) == len(cases)
    assert li.bootstrap(fit, n=3, seed=1, statistic=lambda each: each.n).replicates.eq(len(cases)).all().item()


@pytest.mark.parametrize("family", FAMILIES)
def test_units_origins_and_aliased_columns_change_nothing(family):
    data = simulated(300).assign(x=lambda d: (d["x"] * 64).round())
    plain = li.glm("y ~ x + z", data, family=family)
    moved = li.glm("y ~ x + z + I(2 * z)", data.assign(x=data["x"] + 1.7e9, z=data["z"] / 1e9), family=family)
    found = moved.tidy()
    for term in ("x", "z"):
        expected = plain.tidy().query(f"term == '{term}'")["statistic"]
        np.testing.assert_allclose(found.query(f"term == '{term}'")["statistic"], expected, rtol=1e-9)
    assert found.query("term == 'I(2 * z)'")["estimate"].isna().all()
    assert li.anova(moved).tidy()["statistic"][:2].tolist() == pytest.approx(
        li.anova(plain).tidy()["statistic"].tolist()
    )


@pytest.mark.parametrize("family", [Ordinal(4, "probit"), Multinomial(4)], ids=FAMILIES)
def test_sums_by_cell_are_those_of_written_columns(family):
    data = simulated(2000)
    options = {"family": "ordinal", "link": "probit"} if family.has_thresholds else {"family": "multinomial"}
    fit = li.glm("y ~ x + factor(g) + factor(g):z", data, **options)
    x = fit.model_matrix().to_numpy()[:, 1:]
    y = data["y"].to_numpy()
    found = maximum_of(VectorLikelihood.of_arrays(family, x, y), family.null_parameters(np.bincount(y), x.shape[1] + 1))
    np.testing.assert_allclose(found.coef, fit.coef, atol=1e-10)
    np.testing.assert_allclose(found.covariance_root @ found.covariance_root.T, fit.vcov, atol=1e-10)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_start_from_a_sample_changes_nothing(family):
    data = simulated(200)
    large = li.glm("y ~ x + z", pd.concat([data] * 400), family=family)
    pd.testing.assert_frame_equal(
        large.tidy(), li.glm("y ~ x + z", data.assign(w=400), family=family, weights="w").tidy(), rtol=1e-7
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_streamed_fit_is_the_loaded_one(family, tmp_path):
    data = simulated(600).sort_values("y")  # The first part lacks some categories.
    for i in range(2):
        data[300 * i : 300 * (i + 1)].to_parquet(tmp_path / f"{i}.parquet")
    streamed, loaded = (
        li.glm("y ~ x + z", each, family=family, cluster="g") for each in (str(tmp_path / "*.parquet"), data)
    )
    pd.testing.assert_frame_equal(streamed.tidy(), loaded.tidy())
    pd.testing.assert_frame_equal(*(li.anova(fit.update(". ~ x"), fit).tidy() for fit in (streamed, loaded)))
    pd.testing.assert_frame_equal(*(li.effects(fit, "x").tidy() for fit in (streamed, loaded)))


@pytest.mark.parametrize(
    "options", [{"cluster": "g"}, {"link": "probit"}, {"link": "cloglog"}, {"family": "multinomial"}]
)
def test_separation_is_named(options):
    data = simulated(200).assign(top=lambda d: (d["y"] == 3) & (d["z"] > 0))
    with pytest.warns(li.LinealWarning, match="Separation: 'top' "):
        fit = li.glm("y ~ x + top", data, **{"family": "ordinal", **options})
    table = fit.tidy()
    assert not fit.converged
    assert table["estimate"].iloc[-1] == np.inf
    assert np.isfinite(table.query("term == 'x'")["std_error"]).all()
    assert not np.isfinite(table.query("term == 'topTRUE'")["std_error"]).any()
    assert li.emmeans(fit, "top").tidy()["estimate"].iloc[-1] == pytest.approx(1)
    assert li.check(fit).tidy()["check"].tolist() == ["separation"]


@pytest.mark.filterwarnings("ignore:Separation")
@pytest.mark.parametrize(("family", "cuts"), [("ordinal", [-0.3, 0.3]), ("binomial", [0])])
@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_profile_limits_under_complete_separation(family, cuts, link):
    data = simulated(30).assign(y=lambda d: np.digitize(d["x"], cuts))
    fit = li.glm("y ~ x + z", data, family=family, link=link)
    assert fit.estimates.failure.startswith("Separation: 'x' ")
    limits = fit.tidy(interval="profile").set_index("term")[["conf_low", "conf_high"]]
    assert limits.loc["z"].tolist() == [-np.inf, np.inf]
    low, high = limits.loc["x"]
    assert high == np.inf
    held = li.glm(f"y ~ z + offset({low} * x)", data, family=family, link=link)
    assert held.deviance - fit.deviance == pytest.approx(3.841459)


@pytest.mark.filterwarnings("ignore:Separation")
def test_a_slope_that_separation_leaves_free_has_no_limits():
    fit = li.glm("Species ~ Sepal.Length + Petal.Length", li.dataset("iris"), family="multinomial")
    table = fit.tidy(interval="profile")
    np.testing.assert_allclose(table["conf_low"], [-np.inf, -np.inf, 3.283556, -np.inf, -np.inf, 12.959354], rtol=1e-6)
    assert (table["conf_high"] == np.inf).all()


def test_the_formula_can_state_the_order(rated):
    expected = li.glm("rating ~ x", rated, family="ordinal").coef["x"]
    intervals = li.glm("cut(y, c(-99, 9, 12, 15, 99), right = FALSE) ~ x", rated, family="ordinal")
    assert intervals.coef["x"] == pytest.approx(expected)
    backwards = li.glm("factor(rating, levels = c(3, 2, 1, 0)) ~ x", rated, family="ordinal")
    assert backwards.coef["x"] == pytest.approx(-expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_wild_outlier_is_not_separation(family):
    data = simulated(500)
    fit = li.glm("y ~ x + z", pd.concat([data, pd.DataFrame({"x": [999_999], "z": 0, "y": 3})]), family=family)
    np.testing.assert_allclose(fit.coef, li.glm("y ~ x + z", data, family=family).coef, atol=1e-7)


def test_order_comes_from_codes_and_empty_categories_are_named(rated):
    expected = li.glm("rating ~ x", rated, family="ordinal").coef.to_numpy()
    dtype = labelled_dtype({4: "often", 1: "never", 2: "seldom", 3: "at times", 5: "always", 9: "Refused"})
    item = pd.Categorical.from_codes(np.array([1, 2, 3, 0])[rated["rating"]], dtype=dtype)
    fit = li.glm("item ~ x", rated.assign(item=item), family="ordinal")
    assert fit.coef.index[0] == "never|seldom"
    np.testing.assert_allclose(fit.coef, expected)
    assert any("item = always" in note for note in fit.notes)
    for response in ("factor(item)", "ordered(item)"):
        np.testing.assert_allclose(li.glm(f"{response} ~ x", rated.assign(item=item), family="ordinal").coef, expected)
    assert (
        "The reference outcome is seldom." in li.glm("item ~ x", fit.augment(), family="multinomial", reference=2).notes
    )
    item[0] = "Refused"
    with pytest.raises(li.LinealError, match="no score"):
        li.glm("item ~ x", rated.assign(item=item), family="ordinal")
    np.testing.assert_allclose(li.glm("I(rating * 5) ~ x", rated, family="ordinal").coef, expected)


def test_classes_and_held_out_scores(rated):
    fit = li.glm("rating ~ x + z", rated, family="ordinal")
    rows = fit.augment()
    table = pd.crosstab(rows["predicted"], rows["rating"]).reindex(list("0123"), fill_value=0)
    classified = li.confusion(fit)
    np.testing.assert_array_equal(classified.counts, table)
    np.testing.assert_array_equal(li.confusion(fit, data=rated).counts, table)
    np.testing.assert_allclose(classified.by_class["sensitivity"], np.diag(table) / table.sum())
    predicted = rows["predicted"].astype(int)
    covariance = np.cov(predicted, rows["rating"], ddof=0)
    concordance = 2 * covariance[0, 1] / (covariance.trace() + (predicted.mean() - rows["rating"].mean()) ** 2)
    assert classified.glance()["weighted_kappa"].item() == pytest.approx(concordance)
    validated = li.cross_validate(fit, li.glm(fit.formula, rated, family="multinomial"), folds=3, seed=1)
    errors = validated.predictions.iloc[:, :4] - np.eye(4)[rated["rating"]]
    assert validated.glance()["brier"][0] == pytest.approx((errors**2).sum(axis=1).mean())
    assert validated.glance()["log_loss_in"][0] == pytest.approx(-fit.log_lik / fit.n)


def test_rows_that_cannot_be_predicted_are_missing(rated):
    fit = li.glm("rating ~ m + a * e", rated, family="ordinal")
    new = pd.DataFrame({"m": [0, np.nan, 0], "a": ["top", "top", "low"], "e": ["p", "p", "z"]})
    with pytest.warns(li.LinealWarning, match="cannot be estimated"):
        totals = fit.predict(new)["estimate"].groupby(level=0).sum(min_count=1)
    np.testing.assert_allclose(totals, [1, np.nan, np.nan])


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("a ~ x", {}, "no order of its own"),
        ("factor(a) ~ x", {}, "no order of its own"),
        ("event ~ x", {}, "family='binomial'"),
        ("I(x + z / 1000) ~ z", {}, "too many categories"),
        ("cbind(k, count) ~ x", {}, "several columns"),
        ("rating ~ 0 + x", {}, "thresholds"),
        ("rating ~ x", {"link": "log"}, "not known"),
        ("rating ~ x", {"reference": 1}, "reference"),
        ("rating ~ x", {"method": "firth"}, "method"),
        ("rating ~ x", {"vcov": "NW"}, "Newey"),
        ("a ~ x + offset(z)", {"family": "multinomial"}, "offset"),
        ("a ~ x", {"family": "multinomial", "reference": "mid"}, "Did you mean 'Mid'"),
    ],
)
def test_refusals(rated, formula, options, message):
    with pytest.raises(li.LinealError, match=message):
        li.glm(formula, rated, **{"family": "ordinal", **options})


def test_the_sentences_have_the_right_direction():
    data = simulated(400).assign(high=lambda d: np.where(d["z"] > 0, "yes", "no"))
    ordinal = li.report(li.glm("y ~ I(-x) + high", data, family="ordinal")).apa()
    assert "was associated with a decrease of" in ordinal
    assert "high = yes, compared with no, was associated with" in ordinal
    assert "times the odds of a higher category of y" in ordinal
    assert "the odds of 0 vs. 3, b = −" in li.report(li.glm("y ~ x", data, family="multinomial", reference=3)).apa()


def test_command():
    done = CliRunner().invoke(app, ["fit", "mpg", "drv ~ cty", "--family", "multinomial", "--reference", "f"])
    assert "The reference outcome is f." in done.output


AGREEMENT = ["Strongly agree", "Agree", "Disagree", "Strongly disagree", "Don't know"]


def opinions():
    people = li.dataset("bfi")[["N1", "age", "gender"]].dropna()[:400]
    codes = people["N1"].clip(upper=5).to_numpy(int) - 1
    return people.assign(view=pd.Categorical.from_codes(codes, AGREEMENT, ordered=True))


@pytest.mark.parametrize("response", ["ordered(text)", "as.ordered(text)", "factor(text, ordered = TRUE)"])
def test_declaring_text_ordered_does_not_give_it_an_order(response):
    people = opinions()
    for text in (people["view"].astype(str), (people["N1"] + 7).astype(int).astype(str)):
        with pytest.raises(li.LinealError, match="'text' has no order of its own"):
            li.glm(f"{response} ~ age", people.assign(text=text), family="ordinal")


def test_a_non_answer_is_not_ranked_as_the_most_extreme_answer():
    for response in ("view", "ordered(view)"):
        with pytest.raises(li.LinealError, match="at the end of its order"):
            li.glm(f"{response} ~ age", opinions(), family="ordinal")
    listed = ", ".join(f'"{level}"' for level in AGREEMENT)
    assert li.glm(f"ordered(view, levels = c({listed})) ~ age", opinions(), family="ordinal").n == 400


@pytest.mark.parametrize(("link", "end"), [("logit", "Strongly disagree"), ("probit", "Strongly agree")])
def test_sentences_name_the_end_of_the_scale(link, end):
    people = opinions().query("N1 < 5")
    people["x"] = np.random.default_rng(1).normal(-people["N1"], 3)
    fit = li.glm("view ~ x", people, family="ordinal", link=link)
    assert "ordered from Strongly agree up to Strongly disagree" in fit.apa()
    assert f"(toward {end})" in li.report(fit).to_markdown()


def test_a_table_keeps_the_odds_against_different_references_apart():
    cars = li.dataset("mpg")
    fits = [li.glm("drv ~ cty", cars, family="multinomial", reference=each) for each in ("4", "f")]
    table = li.table(*fits)
    rows = {line.split(",")[0]: line.split(",")[1::2] for line in table.to_csv().splitlines()}
    assert [bool(cell) for cell in rows["r vs. 4 [cty]"]] == [True, False]
    assert [bool(cell) for cell in rows["r vs. f [cty]"]] == [False, True]
    assert len(table.plot().axes[0].get_yticklabels()) == 4


def test_a_table_keeps_levels_against_different_references_apart():
    cars = li.dataset("mpg")
    orders = (["4", "f", "r"], ["f", "4", "r"])
    fits = [li.lm("hwy ~ drv * cty", cars.assign(drv=pd.Categorical(cars["drv"], each))) for each in orders]
    rows = [line.split(",") for line in li.table(*fits, stars=False, digits=3).to_csv().splitlines()]
    by_name = {row[0]: row[1::2] for row in rows}
    assert by_name["drv [r vs. 4]"] == [f"{fits[0].coef['drvr']:.3f}", ""]
    assert by_name["drv [r vs. f]"] == ["", f"{fits[1].coef['drvr']:.3f}"]
    assert sum(row[0] == "drv × cty [r]" for row in rows) == 2


def test_a_table_says_which_model_has_which_link():
    fits = [li.glm("N1 ~ age", opinions(), family="ordinal", link=link) for link in ("logit", "probit")]
    text = li.table(*fits).to_text()
    assert "Model 1: Ordinal logistic regression." in text
    assert "Model 2: Ordinal regression with a probit link." in text

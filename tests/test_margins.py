"""Average marginal effects: against R, and against their definitions."""

import numpy as np
import pandas as pd
import pytest
from oracle import REFERENCE, assert_as_r, survey
from toy_models import multinomial

import lineal as li

LOGISTIC = "event ~ x * b + poly(z, 2) + a + flag"
WEIGHTED = "y ~ x * z + a * I(z^2)"


@pytest.fixture
def d():
    table = survey()
    rating = pd.cut(table["y"], [0, 9, 11, 13, 99], labels=False) + 1
    return table.assign(trials=table["k"] + 3, hits=np.minimum(table["count"], table["k"] + 3), rating=rating)


def wards():
    return pd.read_csv(REFERENCE / "margins_wards.csv")


def logistic(d, **options):
    return li.glm(LOGISTIC, d, family="binomial", **options)


def binomial_wards():
    return li.glmer("cbind(hits, 4 - hits) ~ x * b + (x | ward)", wards(), family="binomial")


def effects(*arguments, **options):
    return li.marginal_effects(*arguments, **options).tidy()


AS_IN_R = {
    "logistic": lambda d: effects(logistic(d)),
    "link": lambda d: effects(logistic(d), scale="link"),
    "robust": lambda d: effects(logistic(d, vcov="HC3")),
    "clustered": lambda d: effects(logistic(d, cluster="site", vcov="HC1")),
    "by": lambda d: effects(logistic(d), ["x", "b"], by="b"),
    "by another column": lambda d: effects(logistic(d), "x", by="e"),
    "at": lambda d: effects(logistic(d), ["x", "b"], at={"z": [2, 7]}),
    "differences": lambda d: li.marginal_effects(logistic(d), "x", by="b").differences().tidy(),
    "two values": lambda d: effects(logistic(d), {"z": [2, 7]}),
    "risk ratio": lambda d: effects(logistic(d), "b", compare="ratio"),
    "probit splines": lambda d: effects(
        li.glm("event ~ ns(x, 3) + bs(z, df = 4, Boundary.knots = c(0, 10)) + m", d, family="binomial", link="probit")
    ),
    "trials": lambda d: effects(
        li.glm("cbind(hits, trials - hits) ~ log(z) * b", d, family="binomial", link="cloglog")
    ),
    "offset": lambda d: effects(li.glm("count ~ z + sqrt(x) + offset(log(z))", d, family="poisson")),
    "gamma": lambda d: effects(li.glm("y ~ scale(x) + factor(k > 1):z", d, family="gamma", link="inverse"), ["x", "z"]),
    "weighted": lambda d: effects(li.lm(WEIGHTED, d, weights="w")),
    "unweighted": lambda d: effects(li.lm(WEIGHTED, d, weights="w"), weighted=False),
    "log scale": lambda d: effects(li.lm("log(y) ~ x * b", d), scale="link"),
    "back-transformed": lambda d: effects(li.lm("log(y) ~ x * b", d)),
    "rlm": lambda d: effects(li.rlm("y ~ x * b", d)),
    "gls": lambda d: effects(li.gls("y ~ x * b + log(z)", d, variance=li.var_power("z"))),
    "correlated gls": lambda d: effects(
        li.gls(
            "y ~ x * b + log(z)", d.assign(visit=d.groupby("site").cumcount()), correlation=li.cor_ar1("~ visit | site")
        )
    ),
    "multinomial": lambda d: effects(li.glm("e ~ x * b + log(z)", d, family="multinomial")),
    **{
        f"ordinal {link}": lambda d, link=link: effects(
            li.glm("rating ~ x * b + log(z)", d, family="ordinal", link=link)
        )
        for link in ("logit", "probit", "cloglog")
    },
    "lmer": lambda d: effects(li.lmer("y ~ x * b + (1 | many)", d)),
    "glmer": lambda d: effects(binomial_wards()),
    "typical group": lambda d: effects(binomial_wards(), random_effects="zero"),
    "ordinal glmer": lambda d: effects(li.glmer("rating ~ x * b + (1 | ward)", wards(), family="ordinal")),
    "zero-inflated poisson": lambda d: effects(li.glm("visits ~ x * b", wards(), family="poisson", zero="~ x + hits")),
    "zero-inflated negbin": lambda d: effects(
        li.glm("visits ~ x * b", wards(), family="negative_binomial", zero="~ x + hits")
    ),
    "glmer counts": lambda d: effects(li.glmer("count ~ x * b + (1 | ward)", wards(), family="poisson")),
}


@pytest.mark.parametrize("name", AS_IN_R)
def test_as_in_r(d, name):
    """R differentiates by differences, twice over, which leaves about four digits."""
    assert_as_r(AS_IN_R[name](d), "margins", name, rtol=1e-4, atol=2e-6)


TRANSFORMS = [
    "log(z, 3) + log2(z) * x + exp(-z / 4)",
    "poly(z, 3, raw = TRUE) * a",
    "poly(z, x, degree = 2)",
    "poly(log(z), 2) : I(z * x)",
    "splines::ns(sqrt(z), 3) + scale(z^2) : b",
    "bs(z, df = 5, degree = 2, Boundary.knots = c(0, 10))",
    "I(x / z - z^x / 1e18 + 2^z + (z - mean(z))^2)",
    "pmax(z - 4.005, 0) + pmin(z, x / 2.0001) + abs(z - 6.005) + ifelse(b == 'u', z, -z^2)",
    "sin(z) + cos(z) + tan(z / 9) + tanh(z / 5) + I(sinh(z / 3) + cosh(z / 4)) + atan(z)",
    "I(asin(z / 10) + 2 * acos(z / 11) + asinh(z) + acosh(z + 1) + atanh(z / 10)) + I(gamma(z / 3) + lgamma(z))",
    "I(pnorm(z - 5) + qnorm(z / 10) + plogis(z - 3) + qlogis(z / 10)) + I(log1p(z) + expm1(z / 5) + log10(z))",
    "cbind(z, z^2) + I(z %% 2.0005) + offset(z / 3)",
    "0 + a / z + I((z - 5.005) * (z > 5.005))",
]


@pytest.mark.parametrize("right_side", TRANSFORMS)
def test_a_slope_is_that_of_the_predictions(d, right_side):
    fit = li.glm(f"y ~ {right_side}", d, family="gamma", link="log")
    above, below = (fit.predict(d.assign(z=d["z"] + step))["estimate"].mean() for step in (1e-5, -1e-5))
    assert effects(fit, "z")["estimate"].item() == pytest.approx((above - below) / 2e-5, rel=1e-6, abs=1e-8)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("count ~ x * z", {"family": "poisson", "link": "sqrt"}),
        ("y ~ x * z", {"family": "inverse_gaussian", "link": "1/mu^2"}),
        ("log10(y + 1) ~ x * z", {"family": "gamma", "link": "log"}),
        ("e ~ x * z", {"family": "multinomial", "reference": "q"}),
    ],
)
@pytest.mark.parametrize("compare", ["difference", "ratio"])
def test_a_slope_and_its_error_are_the_limit_of_a_comparison(d, formula, options, compare):
    fit = li.glm(formula, d, **options)
    slope = effects(fit, "z", at={"z": 4}, compare=compare)
    change = effects(fit, {"z": [4 - 5e-5, 4 + 5e-5]}, compare=compare)
    per_unit = change["estimate"] * 1e4 if compare == "difference" else change["estimate"] ** 1e4
    np.testing.assert_allclose(slope["estimate"], per_unit, rtol=1e-7)
    np.testing.assert_allclose(slope["statistic"], change["statistic"], rtol=1e-6)


def test_the_protocol_is_enough(d):
    ours = effects(li.glm("e ~ x * b", d, family="multinomial"))
    pd.testing.assert_frame_equal(effects(multinomial("e ~ x * b", d)), ours)
    assert ours.groupby("term")["estimate"].sum().to_numpy() == pytest.approx(0, abs=1e-14)


@pytest.mark.parametrize("options", [{}, {"cluster": "site"}])
def test_an_additive_linear_model_gives_its_coefficients(d, options):
    fit = li.lm("y ~ x + many + flag", d, **options)
    columns = ["estimate", "std_error", "p_value", "conf_low"]
    np.testing.assert_allclose(effects(fit)[columns], fit.tidy()[columns][1:], rtol=1e-9)


def test_ratios_under_a_log_link_are_its_coefficients(d):
    fit = li.glm("count ~ z + a", d, family="poisson", offset=np.log(d["w"]).to_numpy())
    columns = ["estimate", "p_value", "conf_low", "conf_high"]
    np.testing.assert_allclose(effects(fit, compare="ratio")[columns], fit.tidy(exponentiate=True)[columns][1:])


def test_a_huge_origin_costs_no_digits(d):
    plain = effects(li.glm("event ~ x * b", d, family="binomial"))
    moved = effects(li.glm("event ~ x * b", d.assign(x=d["x"] * 1e4 + 1.7e9), family="binomial"))
    np.testing.assert_allclose(moved["statistic"], plain["statistic"], rtol=1e-7)


def test_weights_count_as_copies(d):
    copies = d.loc[d.index.repeat(d["k"])]
    expected = effects(li.glm("event ~ x * b", copies, family="binomial"), by="a")
    pd.testing.assert_frame_equal(effects(li.glm("event ~ x * b", d, family="binomial", weights="k"), by="a"), expected)


def test_every_way_to_write_a_corner_has_the_mean_of_its_two_slopes(d):
    forms = ["k + pmax(k, 2)", "k + I((k - 2) * (k > 2))", "k + ifelse(k >= 2, k, 2)", "bs(k, knots = 2, degree = 1)"]
    before, change = li.lm(f"y ~ {forms[0]}", d).coef[1:]
    expected = before + change * ((d["k"] > 2).mean() + (d["k"] == 2).mean() / 2)
    assert [effects(li.lm(f"y ~ {form}", d))["estimate"].item() for form in forms] == pytest.approx([expected] * 4)


def test_numbers_that_are_groups_are_compared(d):
    d = d.assign(sex=d["flag"] + 1)
    fit = li.lm("y ~ cut(z, c(0, 3, 6, 9)) + factor(event) + sex + I(x > 10) + relevel(a, 'top')", d)
    found = effects(fit)
    assert list(found["term"]) == ["z", "z", "event", "sex", "I(x > 10)", "a", "a"]
    assert list(found["contrast"][1:6]) == ["(6,9] - (0,3]", "1 - 0", "2 - 1", "TRUE - FALSE", "low - top"]
    np.testing.assert_allclose(found["estimate"], fit.coef[1:])
    assert list(effects(fit, "sex", by="z")["z"]) == ["(0,3]", "(3,6]", "(6,9]"]


def test_a_dummy_made_in_the_formula_is_compared(d):
    found = effects(li.glm("event ~ x + ifelse(z > 5, 1, 0)", d, family="binomial"))
    expected = effects(li.glm("event ~ x + I(z > 5)", d, family="binomial"))
    assert found["contrast"].tolist() == ["slope", "1 - 0"]
    np.testing.assert_allclose(found[["estimate", "std_error"]], expected[["estimate", "std_error"]])


def test_a_slope_in_small_units_leaves_the_other_rows_their_decimals(d):
    found = li.marginal_effects(li.lm("y ~ dollars + b", d.assign(dollars=d["x"] * 1e4)))
    slope, difference = found.tidy()["estimate"]
    assert f" {slope:.6f} " in found.to_markdown()
    assert f" {difference:.2f} " in found.to_markdown()


def test_steps_are_not_passed_off_as_slopes(d):
    fit = li.lm("y ~ x + I(x > 10) + round(z)", d)
    result = li.marginal_effects(fit)
    assert result.tidy()["estimate"].item() == pytest.approx(fit.coef["x"])
    assert "The slope of x leaves out any jump in I(x > 10)." in result.notes
    assert any("'z' enters the model only in steps" in note for note in result.notes)
    assert effects(fit, {"z": [2, 5]})["estimate"].item() == pytest.approx(3 * fit.coef["round(z)"])


def test_a_labelled_item_is_compared_by_its_labels_or_sloped_by_its_codes(d):
    d["item"] = d["a"].astype("category")
    d.attrs["codes"] = {"item": {"low": 1, "Mid": 2, "top": 5}}
    scored = li.lm("y ~ as.numeric(item)", d)
    assert effects(scored)["estimate"].item() == pytest.approx(scored.coef.iloc[1])
    assert effects(li.lm("y ~ item", d), {"item": [1, 5]})["contrast"].item() == "top - low"


@pytest.mark.parametrize(
    ("make", "options", "is_lost", "cause"),
    [
        (lambda d: li.lm("y ~ a * e + x", d), {}, [True, True, False, True, False], "empty cell"),
        (lambda d: li.lm("y ~ x + z + twice", d.assign(twice=2 * d["z"])), {}, [False, True, True], "aliased"),
        (lambda d: li.lm("y ~ sqrt(k) + x", d), {}, [True, False], "slope is undefined"),
        (lambda d: li.lm("y ~ ifelse(k > 0, log(k), 0) + x", d), {}, [True, False], "slope is undefined"),
        (lambda d: li.lm("y ~ cut(z, c(0, 5, 9))", d), {"variables": {"z": [1, 7, 12]}}, [False, True], "undefined"),
        (lambda d: li.lm("I(y - 50) ~ b", d), {"compare": "ratio"}, [True], "not positive"),
        (
            lambda d: li.glm("I(event * (a != 'top')) ~ x + a", d, family="binomial"),
            {},
            [False, False, True],
            "separation",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
def test_what_cannot_be_estimated_is_no_number(d, make, options, is_lost, cause):
    fit = make(d)
    with pytest.warns(li.LinealWarning, match=cause):
        result = li.marginal_effects(fit, **options)
    table = result.tidy()
    assert list(table["estimate"].isna()) == list(table["p_value"].isna()) == is_lost
    assert "not estimable" in result.apa()


@pytest.mark.parametrize(("family", "compare"), [("gaussian", "difference"), ("poisson", "ratio")])
def test_effects_that_the_model_makes_equal_are_not_tested(d, family, compare):
    fit = li.glm("count ~ x + b + a", d, family=family, weights="w")
    found = li.marginal_effects(fit, ["x", "b"], by="a", compare=compare).differences().tidy()
    assert (found["estimate"] == (compare == "ratio")).all()
    assert found["p_value"].isna().all()


def test_groups_with_no_rows_are_left_out(d):
    result = li.marginal_effects(li.lm("y ~ x * z", d.assign(e=d["e"].mask(d.index == 0))), "x", by=["a", "e"])
    assert len(result.tidy()) == 8
    assert len(result.differences(adjust="holm").tidy()) == 28
    assert "Rows that lack a value of e are in no group." in result.notes


@pytest.mark.parametrize("formula", ["event ~ poly(x, 2) * a + factor(k) + m", "e ~ x * a + flag"])
@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
def test_a_stream_gives_the_same(d, tmp_path, formula):
    d = d.assign(k=d["k"].clip(upper=3)).sort_values("a")
    for i in range(3):
        d[40 * i : 40 * (i + 1)].to_parquet(tmp_path / f"{i}.parquet")
    family = "binomial" if formula.startswith("event") else "multinomial"
    streamed, loaded = (li.glm(formula, data, family=family) for data in (str(tmp_path / "*.parquet"), d))
    pd.testing.assert_frame_equal(effects(streamed, by="a"), effects(loaded, by="a"), rtol=1e-6)
    with pytest.raises(li.LinealError, match="in memory"):
        effects(streamed, by="site")


def test_many_spans_add_up(d):
    few = effects(li.glm("event ~ x * b + many", d, family="binomial"), by="b")
    many = effects(li.glm("event ~ x * b + many", pd.concat([d] * 625), family="binomial"), by="b")
    np.testing.assert_allclose(many[["estimate", "std_error"]] * [1, 25], few[["estimate", "std_error"]], rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": "y2"}, "'y2' is not a predictor"),
        ({"variables": []}, "no predictor"),
        ({"variables": {"z": [2]}}, "different values of 'z'"),
        ({"variables": {"z": ["a", "b"]}}, "finite numbers"),
        ({"variables": {"a": ["low", "tip"]}}, "Did you mean 'top'"),
        ({"variables": "a", "at": {"a": "low"}}, "at= cannot fix 'a'"),
        ({"by": "x"}, "'x' is a number with"),
        ({"by": "sight"}, "Did you mean 'site'"),
        ({"at": [1, 2]}, "at= is a dict"),
        ({"at": {"x": range(100), "z": range(100)}}, "10,000 combinations"),
        ({"compare": "odds"}, "compare='odds'"),
        ({"compare": "ratio", "scale": "link"}, "response's units"),
        ({"random_effects": "zero"}, "the model has none"),
    ],
)
def test_mistakes_are_named(d, options, message):
    with pytest.raises(li.LinealError, match=message):
        li.marginal_effects(logistic(d), **options)


def test_the_notes_say_what_was_done(d):
    assert "geometric means" in li.marginal_effects(li.lm("log(y) ~ x", d)).to_text()
    notes = " ".join(li.marginal_effects(binomial_wards()).notes)
    assert "numbers of trials" in notes
    assert "distribution of the random effects" in notes


def test_a_logistic_report_has_them(d):
    fit = li.glm("event ~ x + b", d, family="binomial")
    report = " ".join(li.report(fit).to_text().split())
    assert "Average marginal effects on the probability" in report
    assert li.marginal_effects(fit).apa("x").replace("−", "-") in report
    assert "marginal effects" not in li.report(li.lm("y ~ x", d)).to_text()


@pytest.fixture
def births():
    table = li.dataset("birthwt")
    dummies = pd.get_dummies(table["race"].astype(str), prefix="r", dtype=int)
    return table.assign(**dict(zip(["white", "black", "other"], dummies.T.to_numpy(), strict=True)))


@pytest.mark.parametrize("terms", ["black + other", "0 + black + other + white", "black + other + white"])
@pytest.mark.parametrize("compare", ["difference", "ratio"])
@pytest.mark.filterwarnings("ignore:.*aliased")
def test_dummies_of_one_variable_have_the_effects_of_its_levels(births, terms, compare):
    found = effects(li.glm(f"low ~ {terms} + lwt", births, family="binomial"), compare=compare)
    expected = effects(li.glm("low ~ factor(race) + lwt", births, family="binomial"), compare=compare)
    assert found["term"].tolist() == ["black", "other", "lwt"]
    np.testing.assert_allclose(found[["estimate", "std_error"]], expected[["estimate", "std_error"]], rtol=1e-7)


def test_setting_a_dummy_turns_off_the_others_of_its_set(births):
    found = effects(li.glm("low ~ black + other + lwt", births, family="binomial"), "lwt", at={"black": 1})
    births["group"] = births["black"] + 2 * births["other"]
    expected = effects(li.glm("low ~ factor(group) + lwt", births, family="binomial"), "lwt", at={"group": "1"})
    np.testing.assert_allclose(found[["estimate", "std_error"]], expected[["estimate", "std_error"]], rtol=1e-7)


def test_rare_dummies_that_never_meet_are_no_set(births):
    assert not (births["ht"] * births["ui"]).any()
    fit = li.glm("low ~ ht + ui", births, family="binomial")
    means = [fit.predict(births.assign(ht=value))["estimate"].mean() for value in (0, 1)]
    assert effects(fit, "ht")["estimate"][0] == pytest.approx(means[1] - means[0], rel=1e-10)


COMPUTED = {
    r"I\(age\^2\)": lambda table: ((table["age"] - table["age"].mean()) ** 2 / 100).round(4),
    "age:smoke": lambda table: table["age"] * table["smoke"],
    r"log\(age\)": lambda table: np.log10(table["age"]).astype("float32"),
}


@pytest.mark.parametrize("term", COMPUTED)
def test_a_column_is_not_changed_while_one_computed_from_it_is_held(births, term):
    fit = li.glm("low ~ age + smoke + made + lwt", births.assign(made=COMPUTED[term]), family="binomial")
    assert not {"age", "made"} & set(effects(fit)["term"])
    for arguments in ({"variables": "age"}, {"variables": "made"}, {"variables": "lwt", "at": {"age": 20}}):
        with pytest.raises(li.LinealError, match=f"'made' is computed from 'age'.*Write {term}"):
            li.marginal_effects(fit, **arguments)
    for analysis in (li.effects, li.emmeans):
        with pytest.raises(li.LinealError, match="'made' is computed from 'age'"):
            analysis(fit, "age", at={"age": [20, 30]})
    text = li.report(fit).to_markdown()
    assert "cannot change separately" in text
    assert "made" not in next(line for line in text.splitlines() if line.startswith("*Predicted"))


def test_a_report_tests_a_factor_that_is_in_a_computed_product(births):
    table = births.assign(made=births["age"] * births["smoke"], smoke=births["smoke"].map({0: "no", 1: "yes"}))
    text = li.report(li.lm("bwt ~ age + smoke + made + factor(race)", table)).to_markdown()
    assert "The association with smoke" in text
    assert "The mean bwt differed significantly by race" in text


@pytest.mark.parametrize("name", ["mtcars", "birthwt", "mroz", "bfi", "mpg"])
def test_measured_columns_are_not_taken_for_computed_ones(name):
    table = li.dataset(name).select_dtypes("number").dropna()
    table = table.assign(noise=np.random.default_rng(1).normal(size=len(table)))
    assert len(effects(li.lm("noise ~ .", table))) == table.shape[1] - 1


def test_the_factors_of_a_fractional_design_keep_their_effects():
    runs = pd.DataFrame({"a": [-1, 1] * 20, "b": [-1, -1, 1, 1] * 10, "y": np.random.default_rng(1).normal(size=40)})
    fit = li.lm("y ~ a + b + c", runs.assign(c=runs["a"] * runs["b"]))
    np.testing.assert_allclose(effects(fit)["estimate"], 2 * fit.coef.iloc[1:])

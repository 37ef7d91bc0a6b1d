"""Survey samples: R's design-based answers, and that nothing ignores a design."""

import inspect
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from oracle import REFERENCE, assert_as_r
from scipy import stats

import lineal as li

DESIGN = {"weights": "w", "strata": "region", "cluster": "area"}
STAGES = {"cluster": "area + home", "fpc": "areas + homes"}
DESIGNS = {
    "weights": {"weights": "w"},
    "strata": {"weights": "w", "strata": "region"},
    "clusters": {"weights": "w", "cluster": "region:area"},
    "both": DESIGN,
    "count": {**DESIGN, "fpc": "areas"},
    "fraction": {**DESIGN, "fpc": "sampled / areas"},
    "two stages": {**DESIGN, **STAGES},
    "implied weights": {"strata": "region", **STAGES},
    "zero weights": {**DESIGN, "weights": "w0"},
    **{rule: {**DESIGN, "strata": "lone", "lonely": rule} for rule in ("adjust", "average", "certainty")},
}
OLDER = "age > 60 & region != 'E'"


@cache
def households():
    table = pd.read_csv(REFERENCE / "survey_households.csv")
    return table.assign(sampled=table.groupby("region")["area"].transform("max"))


def sample(**changes):
    return li.survey(households(), **{**DESIGN, **changes})


def as_r(table, name, rtol=1e-8):
    assert_as_r(table, "surveys", name, rtol=rtol)


@pytest.mark.parametrize("part", ["all", "older"])
@pytest.mark.parametrize("design", DESIGNS)
def test_designs(design, part):
    data = li.survey(households(), **DESIGNS[design])
    if part == "older":
        by_option = li.lm("y ~ x + m", data, subset=OLDER)
        as_r(by_option.tidy(), f"lm {design} older")
        data = data.where(OLDER)
    as_r(li.lm("y ~ x + m", data).tidy(), f"lm {design} {part}")
    described = li.describe(data, ["m", "g"])
    as_r(described.tidy().head(1), f"mean {design} {part}")
    as_r(described.categories, f"shares {design} {part}")


@pytest.mark.parametrize(
    ("name", "formula", "options"),
    [
        ("binomial", "event ~ x + g", {"family": "binomial"}),
        ("binomial", "event ~ x + g", {"family": "quasibinomial"}),
        ("probit", "event ~ x + g", {"family": "binomial", "link": "probit"}),
        ("trials", "cbind(rating, 4 - rating) ~ x + g", {"family": "binomial"}),
        ("poisson", "count ~ x + g", {"family": "poisson", "offset": "log(age)"}),
        ("gamma", "y ~ x + g", {"family": "gamma", "link": "log"}),
        ("inverse_gaussian", "y ~ x + g", {"family": "inverse_gaussian"}),
        ("negative_binomial", "count ~ x + g", {"family": "negative_binomial"}),
        ("no intercept", "y ~ 0 + g + x", {}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_families(name, formula, options):
    as_r(li.glm(formula, sample(), **options).tidy(), f"glm {name}", 2e-6)


def test_categorical_families():
    ordinal = li.glm("rating ~ x + g", sample(wald="unadjusted"), family="ordinal")
    as_r(ordinal.tidy(), "ordinal", 1e-5)
    as_r(li.anova(ordinal).tidy().tail(1), "ordinal test", 1e-5)
    as_r(li.glm("rating ~ x", sample(), family="multinomial").tidy(), "multinomial", 1e-6)


def test_zero_inflated_families():
    fit = li.glm("visits ~ x", sample(), family="poisson", zero="~ x")
    as_r(fit.tidy(), "zero-inflated", 1e-6)
    assert fit.df_residual == 24 - 6 - 2
    assert li.anova(fit).tidy()["p_value"].tolist() == pytest.approx(fit.tidy()["p_value"][1::2].tolist())
    with pytest.raises(li.LinealError, match="no sequential tests"):
        li.anova(fit, type=1)
    overdispersed = li.glm("I(count * event) ~ x", sample(), family="negative_binomial", zero="~ 1")
    as_r(overdispersed.tidy(), "zero-inflated negative binomial", 1e-6)


def test_unadjusted_wald_tests_are_rs():
    data = sample(wald="unadjusted")
    fit = li.lm("y ~ x + g + age", data)
    as_r(li.anova(fit).tidy(), "sequential")
    as_r(li.anova(fit, type=2).tidy(), "adjusted")
    as_r(li.anova(fit, type=3).tidy(), "adjusted")
    as_r(li.hierarchical("y", ["x", "g", "age"], data).tidy(), "sequential")
    as_r(li.hierarchical("event", ["x", "g"], data, family="binomial").tidy(), "logistic steps", 1e-6)
    nested = li.anova(fit.update(". ~ x"), fit).tidy().tail(1)
    as_r(nested.rename(columns={"df_denominator": "df_residual"}), "nested")
    as_r(li.hypothesis(fit, ["gq", "gr", "age"]).tidy(), "nested")
    as_r(fit.glance(), "overall")
    assert "unadjusted Wald F" in fit.notes[-1]
    assert "wald='unadjusted'" in fit.call


def joint_tests(data):
    """Each of these has 3 restrictions."""
    fit = li.lm("y ~ factor(rating)", data)
    small = fit.update(". ~ 1")
    tables = [
        fit.glance(),
        li.anova(fit).tidy(),
        li.anova(small, fit).tidy().tail(1),
        li.hypothesis(fit, np.eye(4)[1:]).tidy(),
        li.hierarchical("y", ["factor(rating)"], data).tidy(),
        li.emmeans(fit, "rating").joint_tests().tidy(),
        li.glm("rating ~ x", data, family="multinomial").glance(),
    ]
    return np.array([table["statistic"].item() for table in tables])


def test_joint_tests_are_adjusted():
    unadjusted = joint_tests(sample(wald="unadjusted"))
    d = (18 - 3) + 3 - 1
    np.testing.assert_allclose(joint_tests(sample()), unadjusted * (d - 3 + 1) / d)
    p_value = li.table_one(sample(), "y", by="rating", tests=True).tidy()["p_value"].iloc[0]
    assert p_value == pytest.approx(stats.f.sf(unadjusted[0] * (d - 3 + 1) / d, 3, d - 3 + 1))
    fit = li.lm("y ~ x + g", sample())
    assert li.hypothesis(fit, "x").tidy()["p_value"].item() == pytest.approx(fit.tidy()["p_value"][1])
    assert " adjusted Wald F" in fit.notes[-1]


def test_a_subset_puts_nested_fits_on_the_same_rows():
    large = li.lm("y ~ x + m", sample())
    nested = li.anova(li.lm("y ~ x", sample(), subset="!is.na(m)"), large).tidy()
    assert nested["p_value"].iloc[-1] == pytest.approx(large.tidy()["p_value"].iloc[-1])


def test_a_model_that_uses_up_the_df_can_have_the_designs():
    fit = li.lm("y ~ x + g + age", sample(df="design"))
    as_r(fit.tidy(), "design df")
    as_r(li.anova(fit, type=2).tidy()[1:2], "design df test")
    large = "y ~ g * sex * x * age"
    with pytest.raises(li.LinealError, match="df='design'"):
        li.lm(large, sample())
    assert li.lm(large, sample(df="design")).tidy()["p_value"].notna().all()


def test_covariates_are_at_their_weighted_means():
    fit = li.lm("y ~ x + g + age", sample())
    as_r(li.emmeans(fit, "g").tidy(), "emmeans")
    x, y = li.describe(sample(), ["x", "y"]).tidy().to_dict("records")
    slopes = li.simple_slopes(fit.update(". ~ age * x"), "age", by="x").tidy()
    assert slopes["x"].tolist() == pytest.approx([x["mean"] + k * x["sd"] for k in (-1, 0, 1)])
    assert li.standardize(fit).coef["x"] == pytest.approx(fit.coef["x"] * x["sd"] / y["sd"])
    region = li.johnson_neyman(fit.update(". ~ age * x"), "x", by="age", level=0.9999).tidy().iloc[0]
    below = np.average(households()["age"] < region["bound"], weights=households()["w"])
    assert min(region["share"], 1 - region["share"]) == pytest.approx(min(below, 1 - below))


def test_predictions():
    fit = li.glm("event ~ x + g", sample(), family="binomial")
    as_r(fit.predict({"x": [-1, 2], "g": ["p", "r"]}), "predict", 1e-6)
    as_r(li.marginal_effects(fit, "x").tidy(), "marginal effect", 1e-5)
    older = sample().where(OLDER)
    pd.testing.assert_frame_equal(fit.predict(older), fit.predict(households().query(OLDER)))


def test_descriptions():
    as_r(li.describe(sample(), "m", by="g").tidy(), "describe")
    as_r(li.describe(sample(), "g").categories, "share limits")
    table = li.table_one(sample(), "m", by="g", summary="median", total=False).tidy()
    described = li.describe(sample(), "m", by="g").tidy()
    figures = ["n", "mean", "sd", "median", "q1", "q3"]
    np.testing.assert_allclose(table[figures], described[figures])


def test_lists_and_repeated_names_do_not_hide_a_sort():
    table = households().assign(answers=lambda table: [[row] for row in table.index])
    odd = li.survey(pd.concat([table, table[["x"]]], axis=1), **DESIGN)
    assert "one" in odd.apply(lambda table: table.assign(one=1)).columns
    with pytest.raises(li.LinealError, match="reorders"):
        odd.apply(lambda table: table.sort_values("y", ignore_index=True))


def test_a_recode_that_permutes_a_columns_values_keeps_the_design():
    ranked = sample().apply(lambda table: table.assign(place=table["x"].rank(method="first")))
    reversed_ = ranked.apply(lambda table: table.assign(place=table["place"].max() + 1 - table["place"]))
    assert li.lm("y ~ place", reversed_).coef["place"] == pytest.approx(-li.lm("y ~ place", ranked).coef["place"])


@pytest.mark.parametrize("by", ["sex", "g"])
def test_table_one(by):
    data = sample(wald="unadjusted").apply(lambda table: table.assign(untied=table["y"] + table["home"] / 1e9))
    table = li.table_one(data, ["m", "untied", "event"], by=by, median="untied", categorical="event", tests=True).tidy()
    as_r(table.drop_duplicates("variable"), f"table_one by {by}")


def test_whole_weights_give_the_summaries_of_repeated_rows():
    table = households().assign(w=lambda rows: rows["home"] % 4 + 1)
    repeated = table.loc[table.index.repeat(table["w"])]
    ours, theirs = (
        li.table_one(each, "g", by="sex", smd=True).tidy() for each in (li.survey(table, **DESIGN), repeated)
    )
    np.testing.assert_allclose(ours[["percent", "smd"]], theirs[["percent", "smd"]])
    assert ours["n"].sum() == 2 * len(table)
    ours, theirs = (li.chisq_test("~ g + sex", each).tidy() for each in (li.survey(table, **DESIGN), repeated))
    assert ours["effect_size"].item() == pytest.approx(theirs["effect_size"].item())


def test_t_tests():
    as_r(li.t_test("m ~ sex", sample()).tidy(), "t_test")
    as_r(li.t_test("Pair(y, y2) ~ 1", data=sample()).tidy(), "paired")
    one = li.t_test("y ~ 1", sample(), mu=10).tidy()
    as_r(one, "one sample")
    assert one["p_value"].item() == pytest.approx(li.lm("I(y - 10) ~ 1", sample()).tidy()["p_value"].item())


def test_the_error_of_d_is_the_jackknifes():
    table = households()
    rows = li.survey(table, weights="w")
    found = li.t_test("y ~ event", rows).tidy().iloc[0]
    error = (found["effect_high"] - found["effect_low"]) / (found["conf_high"] - found["conf_low"]) * found["std_error"]
    y, w, event = (table[name].to_numpy() for name in ("y", "w", "event"))

    def d_without(row):
        groups = [(event == level) & (np.arange(len(y)) != row) for level in (0, 1)]
        first, second = (np.average(y[each], weights=w[each]) for each in groups)
        return (first - second) / np.sqrt(np.mean([np.cov(y[each], aweights=w[each], ddof=0) for each in groups]))

    assert error == pytest.approx(np.std([d_without(row) for row in range(len(y))]) * np.sqrt(len(y) - 1), rel=0.04)


def test_tables_of_counts():
    as_r(li.chisq_test("~ g + rating", sample()).tidy(), "chisq")
    sparse = sample().where("age > 40 & (g != 'r' | rating != 2)")
    as_r(li.crosstab("~ g + rating", sparse).glance(), "chisq with an empty cell")
    as_r(li.chisq_test("~ g", sample(), p=[0.4, 0.4, 0.2]).tidy(), "fit")
    shares = li.describe(sample(), "g").categories["percent"].to_numpy() / 100
    as_r(li.chisq_test("~ g", sample(), p=shares).tidy(), "fit at the observed shares")
    table = li.crosstab("~ g + sex", sample())
    as_r(table.tidy(), "crosstab")
    assert table.counts.to_numpy().tolist() == pd.crosstab(households()["g"], households()["sex"]).to_numpy().tolist()


def answers(data):
    results = [
        li.glm("count ~ x + m", data, family="negative_binomial").tidy(),
        li.describe(data, "m", by="sex").tidy().drop(columns="population"),
        li.chisq_test("~ g + sex", data).tidy(),
        li.t_test("m ~ sex", data).tidy(),
    ]
    return np.concatenate([each.select_dtypes("number").to_numpy().ravel() for each in results])


def test_the_scale_of_weights_the_order_of_rows_and_the_names_of_clusters_change_nothing():
    table = households().sample(frac=1, random_state=1)
    renamed = li.survey(
        table, weights=table["w"] * 1e-7, strata="region", cluster=table["region"] + table["area"].astype(str)
    )
    np.testing.assert_allclose(answers(renamed), answers(sample()), rtol=1e-7)


def test_a_subpopulation_is_a_weight_of_zero_and_not_a_filter():
    expected = answers(sample().where("age > 60"))
    np.testing.assert_allclose(answers(sample(weights="w * (age > 60)")), expected)
    np.testing.assert_allclose(answers(sample().where("age > 30").where(households()["age"].to_numpy() > 60)), expected)
    assert not np.allclose(answers(li.survey(households().query("age > 60"), **DESIGN, lonely="adjust")), expected)


def test_equal_weights_give_the_ordinary_test_of_a_mean():
    ours, theirs = (
        li.t_test("y ~ 1", data, mu=10).tidy()
        for data in (li.survey(households(), weights="3", fpc=1e15), households())
    )
    columns = ["estimate", "std_error", "df", "p_value", "effect_size"]
    np.testing.assert_allclose(ours[columns], theirs[columns])


def test_arrays_files_labels_and_new_columns_keep_the_design(tmp_path):
    table = households()
    expected = li.glm("count ~ x + offset(log(age))", sample(weights="w0"), family="poisson", subset=OLDER)
    by_arrays = li.glm(
        "count ~ x",
        sample(weights="w0"),
        family="poisson",
        offset=np.log(table["age"].to_numpy()),
        subset=table.eval(OLDER),
    )
    np.testing.assert_allclose(by_arrays.vcov, expected.vcov)
    table.to_csv(tmp_path / "households.csv", index=False)
    from_file = li.survey(tmp_path / "households.csv", weights="~w0", strata="~region", cluster="~area")
    np.testing.assert_allclose(expected.update(data=from_file).vcov, expected.vcov)
    scored = li.score(sample().where(OLDER), {"both": ["y", "y2"]}, limits=(0, 30))
    np.testing.assert_allclose(
        li.lm("both ~ x", scored).vcov, li.lm("I(y / 2 + y2 / 2) ~ x", sample(), subset=OLDER).vcov
    )
    assert expected.call.startswith(f"li.glm({expected.formula!r}, li.survey(data, weights='w0', strata='region', ")


def changed(**columns):
    return lambda: li.survey(households().assign(**columns), **DESIGN, fpc="areas")


def first_is(name, value):
    return changed(**{name: lambda table: table[name].mask(table.index == 0, value)})


def linear(**options):
    return li.lm("y ~ x", sample(), **options)


MISTAKES = {
    "weights is missing in 1 row .*weight of 0": first_is("w", np.nan),
    "weights is negative": first_is("w", -9),
    "weights is infinite": first_is("w", np.inf),
    "All weights are zero": changed(w=0),
    "strata is missing": first_is("region", None),
    "cluster is missing": first_is("area", np.nan),
    "fpc is missing": first_is("areas", np.nan),
    "fpc varies within a stratum": first_is("areas", 99),
    "fpc is less than the number": changed(areas=3),
    "whole population": changed(areas=1),
    "one of each for each stage": lambda: sample(cluster="area + home", fpc="areas"),
    "Stratum 'Z' has only one cluster.*'adjust'.*'average'.*'certainty'": lambda: sample(strata="lone"),
    "Every stratum has only one": lambda: sample(strata="region:area", lonely="adjust"),
    "strata= takes one column": lambda: sample(strata="region + sex"),
    "has a design already": lambda: li.survey(sample(), weights="w"),
    "needs a design": lambda: li.survey(households()),
    "lonely='drop' is not known": lambda: sample(lonely="drop"),
    "true or false": lambda: sample().where("age"),
    "no row": lambda: sample().where("age > 200"),
    "drops, adds or reorders": lambda: sample().apply(lambda table: table.dropna()),
    "would part them from the design": lambda: sample().apply(lambda table: table.sort_values("y", ignore_index=True)),
    "merge with how='left'": lambda: sample().apply(
        lambda table: table.merge(table[["sex"]].drop_duplicates(), "outer")
    ),
    "weights= is part of": lambda: linear(weights="w"),
    "cluster= is part of": lambda: linear(cluster="area"),
    "Leave out vcov=": lambda: linear(vcov="HC3"),
    "Firth": lambda: li.glm("event ~ x", sample(), family="binomial", method="firth"),
    "one response at a time": lambda: li.lm("cbind(y, y2) ~ x", sample()),
    "no degrees of freedom": lambda: linear(subset="area == 1"),
    "different designs": lambda: li.anova(linear(), li.lm("y ~ x + g", sample(cluster=None))),
    "differ in kind": lambda: li.anova(linear(), li.lm("y ~ x + g", households(), weights="w")),
    "new data has no design": lambda: linear().update(data=households()),
    "does not allow for a survey's design": lambda: li.lm("y ~ x", households()).update(data=sample()),
    "prediction interval": lambda: linear().predict(interval="prediction"),
    "profile interval": lambda: li.glm("event ~ x", sample(), family="binomial").tidy(interval="profile"),
    "test='LR'": lambda: li.anova(li.glm("event ~ x + g", sample(), family="binomial"), test="LR"),
    "weighted=False": lambda: li.marginal_effects(linear(), weighted=False),
    "no 'aic'": lambda: linear().aic,
    "equal_var=": lambda: li.t_test("y ~ sex", sample(), equal_var=True),
    "lies in one cluster": lambda: li.t_test("y ~ I(lone == 'Z')", sample()),
    "correct=": lambda: li.chisq_test("~ sex + event", sample(), correct=True),
    "one case": lambda: li.chisq_test("count ~ sex + event", sample()),
    "Fisher's test": lambda: li.crosstab("~ sex + event", sample(), test="fisher"),
    "no design-based test": lambda: li.chisq_test("~ region", li.survey(households(), strata="region")),
    "box plot would ignore": lambda: li.describe(sample(), "y").plot("box"),
    "wald='R' is not known": lambda: sample(wald="R"),
    "plot does not allow": lambda: linear().plot("qq"),
    "rootogram": lambda: li.glm("count ~ x", sample(), family="poisson").plot("rootogram"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes(message):
    with pytest.raises(li.LinealError, match=message):
        MISTAKES[message]()


def test_a_cluster_that_is_all_of_its_stratum_is_not_lonely():
    table = households().assign(areas=lambda rows: rows["areas"].mask(rows["lone"] == "Z", 1))
    options = {**DESIGN, "strata": "lone", "fpc": "areas"}
    np.testing.assert_allclose(
        answers(li.survey(table, **options)), answers(li.survey(table, **options, lonely="adjust"))
    )


def test_infinite_estimates_have_no_test_and_no_advice_that_would_be_refused():
    with pytest.warns(li.LinealWarning, match="Separation.* Merge rare levels"):
        fit = li.glm("I(x > 0) ~ x", sample(), family="binomial")
    assert np.isnan(fit.glance()["p_value"].item())
    checks = li.check(fit)
    assert checks.tidy()[["check", "verdict"]].to_numpy().tolist() == [["separation", "problem"]]
    assert checks.apa().count("Separation") == 1
    assert "firth" not in checks.to_text()


def test_curves_are_tested_by_design_based_scores():
    as_r(li.check(li.lm("y ~ x", sample())).tidy().head(1), "curve y")
    as_r(li.check(li.glm("event ~ x", sample(), family="binomial")).tidy().head(1), "curve event", 1e-6)
    line = li.lm("I(y + x^2) ~ x", sample())
    found = li.check(line).tidy().iloc[0]
    assert found["verdict"] == "problem"
    assert found["size"] == pytest.approx(1 - (1 - line.update(". ~ poly(x, 3)").r_squared) / (1 - line.r_squared))


@pytest.mark.parametrize(
    ("response", "options"),
    [
        ("rating", {"family": "ordinal"}),
        ("rating", {"family": "multinomial"}),
        ("visits", {"family": "poisson", "zero": "~ 1"}),
    ],
)
def test_the_checks_of_several_predictors_allow_for_the_clusters(response, options):
    """Copies of each row within its cluster add no evidence."""
    once, twice = (
        li.check(li.glm(f"{response} ~ x", li.survey(table, **DESIGN), **options)).tidy()
        for table in (households(), pd.concat([households()] * 2, ignore_index=True))
    )
    assert once["check"].tolist() == ["linearity", "collinearity"]
    assert 0 < once["p_value"][0] < 1
    np.testing.assert_allclose(twice[["size", "p_value"]], once[["size", "p_value"]], rtol=1e-5)


def test_the_average_slopes_of_an_ordinal_fit_are_weighted():
    fit = li.glm("rating ~ x", sample(), family="ordinal")
    table = households()
    above, below = (fit.predict(table.assign(x=table["x"] + step))["estimate"].to_numpy() for step in (1e-5, -1e-5))
    expected = np.average((above - below).reshape(len(table), -1) / 2e-5, axis=0, weights=table["w"])
    np.testing.assert_allclose(li.marginal_effects(fit).tidy()["estimate"], expected, rtol=1e-6)


def test_a_mean_within_one_cluster_has_no_error():
    assert li.describe(sample(), "y", by="lone").tidy()["se"].isna().tolist() == [False] * 6 + [True]


@pytest.mark.parametrize(
    ("response", "family"),
    [("y", None), ("event", "binomial"), ("count", "negative_binomial"), ("rating", "multinomial")],
)
def test_nothing_that_rests_on_a_likelihood_is_shown(response, family):
    steps = li.hierarchical(response, ["x", "sex"], sample(), family=family)
    small, fit = steps.models
    results = [fit, steps, li.anova(fit), li.anova(small, fit), li.table(steps), li.emmeans(fit, "sex").pairs()]
    shown = [text for each in results for text in (each.to_text(), each.to_markdown(), each.apa(), *each.tidy())]
    leak = r"\b[ab]ic\b|likel|log.lik|devian|nagelk|sigma|dispersion|residual standard|sum sq|sumsq|η|cohen|χ²|\bnan\b"
    assert re.findall(leak, " ".join([*shown, *fit.glance()]).lower()) == []


# These are checked against R above. `score` makes a column, in which the weights have no part.
DESIGN_BASED = {"lm", "glm", "hierarchical", "describe", "table_one", "crosstab", "t_test", "chisq_test", "score"}
ARGUMENTS = {
    "formula": "y ~ x",
    "model": "y ~ x",
    "x": "y ~ sex",
    "truth": "event ~ x",
    "columns": ["x", "y", "y2"],
    "m": "y2",
    "y": "y",
}
SPECIAL_ARGUMENTS = {
    "box_cox": {"fit": "y ~ x"},
    "friedman_test": {"x": "~ x + y + y2"},
    "repeated_anova": {"formula": "cbind(y, y2) ~ g", "within": "time"},
    "mediate": {"x": "x"},
    "lmer": {"formula": "y ~ x + (1 | region)"},
    "glmer": {"formula": "event ~ x + (1 | region)", "family": "binomial"},
    "gls": {"variance": li.var_ident("g")},
}


def takes_data(name):
    function = getattr(li, name)
    return inspect.isfunction(function) and "data" in inspect.signature(function).parameters


@pytest.mark.parametrize("name", sorted(set(filter(takes_data, li.__all__)) - DESIGN_BASED - {"survey"}))
def test_every_other_function_refuses_a_design_by_name(name):
    """The analyses of a survey's fits are in the table of models, which test_crossing checks."""
    function = getattr(li, name)
    parameters = inspect.signature(function).parameters.values()
    needed = [each.name for each in parameters if each.default is each.empty and each.kind != each.VAR_POSITIONAL]
    arguments = {option: ARGUMENTS.get(option) for option in needed} | SPECIAL_ARGUMENTS.get(name, {})
    with pytest.raises(li.LinealError, match=f"^{name} (does not allow for a survey's design|is not for a survey)"):
        function(**{**arguments, "data": sample()})

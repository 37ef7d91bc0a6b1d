"""Imputed data, and the pooling of every model and analysis over it."""

import math
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from oracle import REFERENCE, assert_as_r, imputations, survey, with_imputations
from test_surroundings import RESULTS
from typer.testing import CliRunner

import lineal as li
from lineal.cli.commands import app
from lineal.numerics.distributions.pooling import Pooled, joint_df


@pytest.fixture(scope="module")
def data():
    return li.imputed(imputations())


def copies_of(data):
    return [data.complete(number + 1) for number in range(data.m)]


def linear(data):
    return li.lm("y2 ~ x * b + a", data)


def logistic(data):
    return li.glm("event ~ x + a + b", data, family="binomial")


def mixed(data):
    return li.lmer("y ~ x + a + (1 | many)", data)


FITS = {
    "lm": linear,
    "weighted": lambda d: li.lm("y2 ~ x + a", d, weights=d.complete(1)["w"], offset=d.complete(1)["z"] / 9),
    "subset": lambda d: li.lm("y2 ~ x", d, subset="b == 'u'"),
    "binomial": logistic,
    **{name: lambda d, name=name: li.glm("count ~ x + a", d, family=name) for name in ("poisson", "quasipoisson")},
    "negative_binomial": lambda d: li.glm("count ~ z + a", d, family="negative_binomial"),
    "robust": lambda d: li.lm("y2 ~ x + a", d, vcov="HC3"),
    "clustered": lambda d: li.lm("y2 ~ x + a", d, cluster="site"),
    "rlm": lambda d: li.rlm("y2 ~ x + a", d),
    "gls": lambda d: li.gls("y2 ~ x + a", d, variance=li.var_ident("b")),
    "lmer": mixed,
    "glmer": lambda d: li.glmer("count ~ x + (1 | site)", d, family="poisson"),
    "ordinal": lambda d: li.glm("ordered(a, c('low', 'Mid', 'top')) ~ x + y2", d, family="ordinal"),
    "ordinal glmer": lambda d: li.glmer("ordered(pmin(count, 3)) ~ x + b + (1 | site)", d, family="ordinal"),
    "multinomial": lambda d: li.glm("a ~ x + y2", d, family="multinomial"),
    "zero-inflated": lambda d: li.glm("count ~ z + b", d, family="poisson", zero="~ 1"),
}
# R searches for these without exact derivatives, or takes their Hessians by differences.
SEARCHED = {
    "gls",
    "rlm",
    "lmer",
    "glmer",
    "multinomial",
    "zero-inflated",
    "negative_binomial",
    "ordinal",
    "ordinal glmer",
}


@pytest.mark.parametrize("name", FITS)
def test_coefficients_are_as_in_mice(data, name):
    fit = FITS[name](data)
    assert_as_r(fit.tidy(), "pooled", f"fit {name}", rtol=2e-4 if name in SEARCHED else 1e-6)
    assert "Pooled over 5 imputations" in fit.to_text()
    assert not {"aic", "bic", "log_lik", "deviance"} & set(fit.glance())
    term = li.anova(fit, type=2).tidy().iloc[0]
    if term["df"] == 1 and name != "lm":  # The F test of one coefficient is its t test.
        assert term["p_value"] == pytest.approx(fit.tidy().set_index("term").loc[term["term"][-1], "p_value"])


def test_figures_of_fit(data):
    assert_as_r(linear(data).glance(), "pooled", "glance")
    fit = mixed(data)
    assert_as_r(fit.variances, "pooled", "variances", rtol=1e-5)
    np.testing.assert_allclose(
        fit.random_effects["estimate"], np.mean([each.random_effects["estimate"] for each in fit.fits], axis=0)
    )
    assert fit.sigma == pytest.approx(fit.variances["sd"].iloc[-1])


def test_a_gls_pools_the_parameters_of_its_errors(data):
    fit = li.gls("y ~ x", data, correlation=li.cor_ar1("~ I(w + z / 1000) | site"))
    each = pd.concat([copy.correlations() for copy in fit.fits])
    assert fit.correlations()["estimate"].item() == pytest.approx(np.tanh(np.arctanh(each["estimate"]).mean()))
    fit = FITS["gls"](data)
    ratios = [copy.variance_parameters["estimate"].iloc[-1] for copy in fit.fits]
    assert fit.variance_parameters["estimate"].iloc[-1] == pytest.approx(np.mean(ratios))
    assert "Variance function" in fit.to_text()


@pytest.mark.parametrize(
    ("name", "make", "smaller"),
    [("lm", linear, "x + b"), ("factor", linear, "x * b"), ("null", linear, "1"), ("glm", logistic, "x")],
)
def test_nested_fits_are_compared_as_by_mice_d1(data, name, make, smaller):
    fit = make(data)
    assert_as_r(li.anova(fit.update(f". ~ {smaller}"), fit).tidy().tail(1), "pooled", f"D1 {name}", rtol=1e-6)


def test_terms_steps_and_the_whole_model_have_the_same_test(data):
    fit = linear(data)
    term = li.anova(fit, type=2).tidy().set_index("term").loc[["a"]]
    assert_as_r(term.rename(columns={"df_residual": "df_denominator"}), "pooled", "D1 factor")
    assert_as_r(fit.glance().rename(columns={"df_residual": "df_denominator"}), "pooled", "D1 null")
    steps = li.hierarchical("y2", ["x * b", "a"], data).tidy()
    assert_as_r(steps.tail(1).rename(columns={"df_residual": "df_denominator"}), "pooled", "D1 factor")
    assert steps["r_squared"].iloc[-1] == pytest.approx(fit.r_squared)


def test_fits_that_differ_in_more_than_coefficients_are_not_compared(data):
    fit = mixed(data)
    assert li.anova(fit.update(". ~ . - a"), fit).tidy()["df"].iloc[-1] == 2
    for other, message in [
        (li.lmer("y ~ x + (1 | site)", data), "random terms"),
        (li.lmer("y ~ x + (1 | many)", data, method="ML"), "options"),
        (li.lmer("y ~ x + (1 | many)", li.imputed(copies_of(data)[:3])), "same imputations"),
        (li.lmer("y ~ x + (1 | many)", li.imputed(copies_of(data)[::-1])), "not nested"),
        (li.lmer("y ~ x + (1 | many)", data.complete(1)), "alike"),
    ]:
        with pytest.raises(li.LinealError, match=message):
            li.anova(other, fit)
    with pytest.raises(li.LinealError, match="no one likelihood"):
        li.anova(logistic(data), test="LR")


@pytest.mark.parametrize("options", [{"cluster": "site"}, {"df": "kenward-roger"}])
def test_a_small_sample_correction_of_a_joint_test_is_kept(d, options):
    function, formula = (li.lmer, "y ~ a + (1 | site)") if "df" in options else (li.lm, "y ~ a")
    own, pooled = (li.anova(function(formula, each, **options)).tidy() for each in (d, li.imputed([d, d])))
    assert pooled["statistic"].item() == pytest.approx(own["statistic"].item())
    df = own["df_residual"].item()
    assert pooled["df_residual"].item() == pytest.approx(df * (df + 1) / (df + 3))


def test_degrees_of_freedom_lie_between_zero_and_those_of_complete_data(rng):
    for _ in range(300):
        m, count, complete = rng.integers(2, 40), rng.integers(1, 6), 10 ** rng.uniform(0, 4)
        increase = 10 ** rng.uniform(-4, 1.5)
        assert 0 < joint_df(increase, count, m, complete) < complete
        alone = Pooled(np.zeros(1), np.ones(1), np.array([increase]), complete, m)
        assert joint_df(increase, 1, m, complete) == pytest.approx(alone.df.item())


def test_predictions_and_means(data):
    new = {"x": [8, 12], "a": ["low", "top"], "b": ["u", "v"]}
    fit = linear(data)
    assert_as_r(fit.predict(new), "pooled", "predict")
    assert_as_r(fit.predict(new, interval="prediction"), "pooled", "predict a response")
    assert_as_r(logistic(data).predict(new, interval="confidence"), "pooled", "predict a probability", rtol=1e-6)
    assert_as_r(li.emmeans(fit, "a").tidy(), "pooled", "emmeans")
    for model in (fit, mixed(data)):
        np.testing.assert_allclose(model.predict()["estimate"], np.mean([each.fitted for each in model.fits], axis=0))
    with pytest.raises(li.LinealError, match="differ between the imputations"):
        FITS["subset"](data).predict()


@pytest.mark.parametrize("name", ["ordinal", "multinomial"])
def test_pooled_probabilities_sum_to_one_and_their_limits_are_probabilities(data, name):
    fit = FITS[name](data)
    table = fit.predict(interval="confidence")
    np.testing.assert_allclose(table["estimate"], np.mean([each.predict()["estimate"] for each in fit.fits], axis=0))
    np.testing.assert_allclose(table["estimate"].groupby(level=0).sum(), 1)
    assert table.eval("0 < conf_low < estimate < conf_high < 1").all()


@pytest.mark.parametrize(
    "term", ["poly({}, 2)", "ns({}, 3)", "scale({})", "cut({}, 3)", "I({0} > median({0}))", "rank({})"]
)
def test_a_transform_is_learnt_once(data, term):
    """An observed column is coded as in one copy. An imputed one's value means the same in every imputation."""
    formula = f"y ~ {term.format('z')} + x"
    np.testing.assert_allclose(
        li.lm(formula, data).coef, np.mean([li.lm(formula, each).coef for each in copies_of(data)], axis=0)
    )
    fit = li.lm(f"y ~ {term.format('x')}", data)
    matrices = np.array([each.model_matrix()[data.original["x"].notna()] for each in fit.fits])
    assert (matrices == matrices[0]).all()
    reordered = li.lm(fit.formula, li.imputed(copies_of(data)[::-1]))
    np.testing.assert_allclose(reordered.tidy()["statistic"], fit.tidy()["statistic"])


def test_moderators_are_at_the_mean_and_sd_of_all_the_imputations(data):
    fit = li.lm("y ~ x * z", data)
    for x, by in ("xz", "zx"):
        values = np.array([each[by] for each in copies_of(data)])
        expected = values.mean() + values.std(ddof=data.m) * np.array([-1, 0, 1])
        np.testing.assert_allclose(li.simple_slopes(fit, x, by=by).tidy()[by], expected)
    assert li.johnson_neyman(fit, "z", by="x").regions["share"].sum() == pytest.approx(1)


def test_aliasing_must_be_the_same_in_every_imputation(data, d):
    fit = li.lm("y ~ x + I(2 * x) + z", data)
    pd.testing.assert_frame_equal(fit.tidy().dropna().reset_index(drop=True), li.lm("y ~ x + z", data).tidy())
    assert li.anova(fit).tidy()["df"].tolist() == [1, 0, 1]
    rare = d.assign(a=d["a"].mask(d.index == 0, "rare"))
    for copies in ([d, rare], [rare, d]):
        with pytest.raises(li.LinealError, match="'arare' cannot be estimated alike"):
            li.lm("y ~ a", li.imputed(copies))


def test_what_goes_wrong_in_one_imputation_is_named(d):
    with pytest.raises(li.LinealError, match="Imputation 2 has infinite estimates"):
        li.glm("event ~ x", li.imputed([d, d.assign(event=1 * (d["x"] > 10))]), family="binomial")
    with pytest.raises(li.LinealError, match="In imputation 2: 'k' must be whole counts"):
        li.glm("k ~ x", li.imputed([d, d.assign(k=d["k"] + 0.5)]), family="poisson")
    with pytest.raises(li.LinealError, match=r"undefined in .* all the imputations"):
        li.lm("y ~ log(x - 9.001)", li.imputed([d, d]))
    with pytest.warns(li.LinealWarning, match="In imputation 2: The fit is essentially perfect"):
        li.lm("y ~ x", li.imputed([d, d.assign(y=d["x"])]))


def test_rows_that_are_still_incomplete_are_dropped_and_counted(d):
    fit = li.lm("y ~ x + m", with_imputations(d))
    assert fit.n == 116
    assert "4 of 120 rows dropped for missing values (m: 4)." in fit.notes
    assert li.hierarchical("y", ["x", "m"], with_imputations(d)).models[0].n == 116


def test_t_tests_correlations_and_mediation(data):
    assert_as_r(li.t_test("y2 ~ b", data).tidy(), "pooled", "t_test")
    assert_as_r(li.t_test("Pair(y2, x) ~ 1", data).tidy(), "pooled", "paired t_test")
    correlations = li.correlate(data, ["x", "y2", "y", "z"]).tidy()
    assert_as_r(correlations.head(1), "pooled", "correlate")
    observed = li.correlate(data.original, ["y", "z"]).tidy()
    assert correlations["p_value"].iloc[-1] == pytest.approx(observed["p_value"].item())
    sobel = li.mediate(data, x="x", m="y2", y="y", interval="sobel").tidy()
    assert_as_r(sobel, "pooled", "mediate")
    for interval in ("percentile", "monte_carlo"):
        drawn = li.mediate(data, x="x", m="y2", y="y", interval=interval, bootstrap=2000, seed=1).tidy()
        for end in ("conf_low", "conf_high"):
            assert ((drawn[end] - sobel[end]).abs() < 0.5 * sobel["std_error"]).all()


def test_conditional_indirect_effects_and_their_index(data):
    effects = li.mediate(data, x="x", m="y2", y="y", moderator="z", at=[3, 7], interval="sobel").tidy()
    assert_as_r(effects[effects["effect"].str.startswith("ind")], "pooled", "moderated mediate")


def test_marginal_effects_are_averaged_in_each_imputation(data):
    fit = logistic(data)
    found = li.marginal_effects(fit, "x", by="b")
    for table, of_copy in ((found, lambda each: each), (found.differences(), lambda each: each.differences())):
        copies = [of_copy(li.marginal_effects(each, "x", by="b")).tidy() for each in fit.fits]
        estimates, errors = (np.array([copy[key] for copy in copies]) for key in ("estimate", "std_error"))
        total = (errors**2).mean(axis=0) + 1.2 * estimates.var(axis=0, ddof=1)
        np.testing.assert_allclose(table.tidy()[["estimate", "std_error"]].T, [estimates.mean(axis=0), np.sqrt(total)])
    fit = li.lm("y2 ~ x + z", data)
    columns = ["estimate", "std_error", "p_value"]
    np.testing.assert_allclose(li.marginal_effects(fit).tidy()[columns], fit.tidy()[columns][1:])


def test_commands(data, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout

    stacked = REFERENCE / "pooled_imputations.csv"
    assert run("fit", stacked, "y2 ~ x * b + a", "--imputed", ".imp") == f"{linear(data)}\n"
    assert run("test", "t", stacked, "y2 ~ b", "--imputed", ".imp") == f"{li.t_test('y2 ~ b', data)}\n"
    holed = data.original[["y", "x", "z", "y2"]]
    holed.to_csv(tmp_path / "holed.csv", index=False)
    filled = li.impute(holed, m=3, seed=1, formula="y ~ x * z")
    options = ["--impute", 3, "--seed", 1]
    assert run("fit", tmp_path / "holed.csv", "y ~ x * z", *options) == f"{li.lm('y ~ x * z', filled)}\n"
    assert "pooled Wald tests" in run("compare", tmp_path / "holed.csv", "y ~ z", "y ~ x * z", *options)
    data.original[["y", "x", "z", "site"]].to_csv(tmp_path / "sites.csv", index=False)
    assert "Pooled over 3" in run("fit", tmp_path / "sites.csv", "y ~ z + (0 + z | site)", *options)
    with pytest.raises(li.LinealError, match="Run lineal impute"):
        run("fit", "mtcars", "mpg ~ wt + (1 | cyl / gear)", *options)
    with pytest.raises(li.LinealError, match="--seed"):
        run("fit", "mtcars", "mpg ~ wt", "--seed", 1)


def test_cohens_d_of_identical_copies_is_that_of_one(d):
    own, pooled = (li.t_test("y ~ b", each).tidy().iloc[0] for each in (d, li.imputed([d, d])))
    assert pooled["effect_size"] == pytest.approx(own["effect_size"])
    assert pooled["effect_low"] == pytest.approx(own["effect_low"], abs=0.01)


POOLED = {"lm", "glm", "glm check", "count check", "anova", "check", "vif", "table", "standardize", "report", "t_test"}
POOLED |= {"emmeans", "effects", "tukey_hsd", "correlate", "rlm", "newey_west", "clustered", "predict", "gls", "lmer"}
POOLED |= {"glmer", "gls with correlation", "hierarchical", "hypothesis", "simple_slopes", "johnson_neyman"}
POOLED |= {"turning_points", "mediate", "marginal_effects"}
CALLS = RESULTS | {
    "imputed": linear,
    "efa": lambda d: li.efa(d, ["x", "y", "z"], factors=1),
    "dummy_code": lambda d: li.dummy_code(d, "a"),
    "roc of columns": lambda d: li.roc("event ~ x", d),
}


@pytest.fixture(scope="module")
def both_orders():
    copies = copies_of(with_imputations(survey()))[:2]
    return li.imputed(copies), li.imputed(copies[::-1])


@pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
@pytest.mark.parametrize("name", CALLS)
def test_every_function_pools_or_refuses(both_orders, name):
    """A result that used one copy would change with their order."""
    try:
        first, second = map(CALLS[name], both_orders)
    except li.LinealError as refusal:
        message = str(refusal)
    else:
        message = ""
    if message:
        assert name not in POOLED
        assert re.match(r"(?!This cannot).*(imputed|imputations)", message)
        return
    if name == "report":
        assert first.apa() == second.apa()
        return
    tables = [each if isinstance(each, pd.DataFrame) else each.tidy() for each in (first, second)]
    drawn = ["conf_low", "conf_high"] if name == "mediate" else []
    pd.testing.assert_frame_equal(*(table.drop(columns=drawn) for table in tables), rtol=1e-6)


@pytest.mark.parametrize("name", ["fitted", "residuals", "augment", "model_matrix", "aic", "log_lik", "simulate"])
def test_a_fit_refuses_what_belongs_to_one_imputation(data, name):
    with pytest.raises(li.LinealError, match=r"fit\.fits"):
        getattr(mixed(data), name)()


def test_plots_show_only_the_rows_that_were_observed(data):
    fit = li.lm("y2 ~ x", data)
    points = max((line.get_xydata() for line in fit.plot().axes[0].lines), key=len)
    assert sorted(points[:, 0].tolist()) == sorted(data.original[["x", "y2"]].dropna()["x"])
    for draw in (lambda: fit.plot("qq"), li.t_test("y2 ~ b", data).plot, lambda: li.correlate(data).plot("pairs")):
        with pytest.raises(li.LinealError, match="imputation"):
            draw()


def test_a_report_gives_the_method_and_describes_what_was_observed(data):
    text = " ".join(li.report(li.lm("y2 ~ x", data)).to_text().split())
    incomplete = data.original[["x", "y2"]].isna().any(axis=1).sum()
    assert f"imputed 5 times. Of the 120 rows, {incomplete} ({incomplete / 120:.0%}) had an imputed value" in text
    assert f"{data.original['x'].mean():.2f} {data.original['x'].std():.2f}" in text
    assert "Not shown" not in text


def test_a_fit_can_be_pickled_and_given_other_data(data):
    fit = linear(data)
    assert pickle.loads(pickle.dumps(fit)).to_text() == fit.to_text()
    assert fit.update(data=li.imputed(copies_of(data)[:3])).glance()["m"].item() == 3
    assert fit.update(data=data.complete(2)).coef.equals(linear(data.complete(2)).coef)


def test_layouts_give_the_same_data(data, tmp_path):
    import pyreadstat

    expected = linear(data).tidy()
    long = data.long("Imputation_")
    numbered = long.assign(a=long["a"].map({"low": 1, "Mid": 2, "top": 3}))
    labels = {"Imputation_": {0: "Original data"}, "a": {1: "low", 2: "Mid", 3: "top"}}
    pyreadstat.write_sav(numbered, tmp_path / "mi.sav", variable_value_labels=labels, column_labels={"x": "Age"})
    for each in (
        li.imputed(long),
        li.imputed(tmp_path / "mi.sav"),
        li.imputed(REFERENCE / "pooled_imputations.csv"),
        li.imputed(imputations().sample(frac=1, random_state=1)),
    ):
        pd.testing.assert_frame_equal(linear(each).tidy(), expected)
        assert each.filled.sum().to_dict() == data.original.isna().sum().to_dict()
    assert "Age" in linear(li.imputed(tmp_path / "mi.sav")).to_markdown()
    pd.testing.assert_frame_equal(linear(li.imputed(copies_of(data))).tidy(), expected)
    assert (
        li.imputed(
            long.assign(Imputation_=long["Imputation_"] - 1)
            .query("Imputation_ >= 0")
            .rename(columns={"Imputation_": "k"}),
            by="k",
        ).m
        == 5
    )
    with pytest.warns(li.LinealWarning, match="several imputations of the same rows"):
        li.lm("y ~ x", long)
    assert li.lm("y ~ x", long, subset="Imputation_ == 1").n == 120


@pytest.mark.parametrize("style", ["flong", "mlong", "wide"])
def test_statas_styles(data, tmp_path, style):
    import pyreadstat

    table = imputations().rename(columns={".imp": "_mi_m", ".id": "_mi_id"})
    original = table[table["_mi_m"] == 0]
    has_gap = original.isna().any(axis=1)
    table["_mi_miss"] = has_gap.astype(float)
    if style == "mlong":
        table = table[(table["_mi_m"] == 0) | table["_mi_id"].isin(original["_mi_id"][has_gap])]
    if style == "wide":
        table = table[table["_mi_m"] == 0].drop(columns=["_mi_m", "_mi_id"])
        for number, copy in enumerate(copies_of(data), start=1):
            table = table.join(copy.loc[:, original.isna().any()].add_prefix(f"_{number}_"))
    pyreadstat.write_dta(table.sample(frac=1, random_state=1), tmp_path / "mi.dta")
    read = li.imputed(tmp_path / "mi.dta")
    assert_as_r(linear(read).tidy(), "pooled", "fit lm")
    assert read.filled.sum().to_dict() == data.filled.sum().to_dict()


@pytest.mark.parametrize("name", ["_Imputation_", "_IMPUTATION_", "_Imputat"])
def test_sas_has_no_original(data, name):
    assert_as_r(linear(li.imputed(data.long(name).query(f"{name} > 0"))).tidy(), "pooled", "fit lm")


@pytest.mark.parametrize("first", [0, 1])
def test_rows_that_were_sorted_by_an_imputed_column_are_matched_or_refused(data, first):
    long = data.long().query(f"imputation >= {first}")[["imputation", "y2", "x", "a", "b", "event"]]
    with pytest.raises(li.LinealError, match="different orders"):
        li.imputed(long.sort_values("x"))
    named = long.assign(person=long.index)
    matched = li.imputed(named.sort_values("x"))
    assert matched.filled.sum().to_dict() == li.imputed(named).filled.sum().to_dict()
    assert_as_r(linear(matched).tidy(), "pooled", "fit lm")


def test_ranks_of_an_imputed_column_are_no_sign_of_a_sort(data):
    copies = [copy.assign(place=copy["x"].rank(method="first")) for copy in copies_of(data)]
    assert li.imputed(copies).filled["x"].sum() == 20


def test_a_function_is_applied_to_each_copy(data):
    doubled = data.apply(lambda table: table.assign(twice=2 * table["x"]))
    assert li.lm("y ~ twice", doubled).coef["twice"] == pytest.approx(li.lm("y ~ x", data).coef["x"] / 2)
    assert doubled.filled["twice"].sum() == 20
    with pytest.raises(li.LinealError, match="different rows"):
        data.apply(lambda table: table[table["x"] > 10])
    with pytest.raises(li.LinealError, match="different orders"):
        data.apply(lambda table: table.sort_values("x", ignore_index=True))
    assert data.apply(lambda table: table.sort_values("y", ignore_index=True)).filled["x"].sum() == 20


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda d: li.imputed([d]), "at least 2"),
        (lambda d: li.imputed(d), "by="),
        (lambda d: li.imputed(d, by="site"), "all the rows"),
        (lambda d: li.imputed(d, by="m"), "missing in 4 rows"),
        (lambda d: li.imputed([d, d.drop(columns="x")]), "differ in the columns 'x'"),
        (lambda d: li.imputed([d[["x", "y"]], d[["x", "y"]] + math.pi]), "nearly every cell"),
        (lambda d: li.imputed([d, d], id="site"), "each row once"),
        (lambda d: li.imputed([d, d]).complete(0), "numbered from 1"),
        (lambda d: li.imputed([d, d]).original, "not known"),
    ],
)
def test_bad_imputations_are_refused(d, make, message):
    with pytest.raises(li.LinealError, match=message):
        make(d)

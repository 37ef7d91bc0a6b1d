"""Linear mixed models: R's answers, dense algebra, invariances and refusals."""

import numpy as np
import pandas as pd
import pytest
from oracle import REFERENCE, assert_as_r, cases

import lineal as li

FULL = "y ~ x + a * arm + (x | class) + (1 | rater)"
NEW = pd.DataFrame({"x": [1, 2, 3], "a": "mid", "arm": "q", "class": [2, 99, 5], "rater": ["B", "C", "new"]})


@pytest.fixture(scope="module")
def d():
    return pd.read_csv(REFERENCE / "classes.csv")


@pytest.fixture(scope="module")
def fit(d):
    return li.lmer(FULL, d)


def assert_fit_as_r(fit, name):
    assert_as_r(fit.tidy(), "lmer", f"tidy {name}", rtol=2e-5, atol=1e-6)
    assert_as_r(fit.glance(), "lmer", f"glance {name}", rtol=1e-6)
    components = {"sd": np.sort(fit.variances["sd"]), "correlation": np.sort(fit.correlations["correlation"])}
    assert_as_r(components, "lmer", f"components {name}", rtol=2e-5, atol=1e-5)
    assert_as_r(fit.augment().head(12), "lmer", f"fitted {name}", rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("method", ["REML", "ML"])
@pytest.mark.parametrize("formula", cases("lmer", "tidy REML "))
def test_fits_are_lme4s(d, formula, method):
    assert_fit_as_r(li.lmer(formula, d, method=method), f"{method} {formula}")


def test_weights_and_offset(d):
    assert_fit_as_r(li.lmer("y ~ x + (x | class) + (1 | rater)", d, weights="w", offset="o"), "weighted")


@pytest.mark.parametrize("df", ["satterthwaite", "kenward-roger"])
@pytest.mark.parametrize("contrasts", [None, "helmert"])
def test_anova_is_type_3(d, df, contrasts):
    assert_as_r(li.anova(li.lmer(FULL, d, df=df, contrasts=contrasts)).tidy(), "lmer", f"anova {df}", rtol=2e-5)


def test_kenward_roger_table(d):
    assert_as_r(li.lmer(FULL, d, df="kenward-roger").tidy(), "lmer", "kenward-roger", rtol=1e-5)


def test_joint_test(fit):
    test = fit.estimates.joint(np.eye(10)[[1, 4]])
    assert_as_r({"statistic": test.statistic, "df_residual": test.df_residual}, "lmer", "joint", rtol=2e-5)


def test_random_effects_and_shares(fit):
    assert_as_r(fit.random_effects, "lmer", "random effects", rtol=1e-5, atol=1e-5)
    assert_as_r(fit.glance(), "lmer", "shares", rtol=1e-5)


def test_random_terms_are_tested(d, fit):
    assert_as_r(fit.random_tests().tidy(), "lmer", "random tests", rtol=1e-6)
    alone = li.lmer("y ~ x + (1 | class)", d).random_tests().tidy()
    assert alone["log_lik"].iloc[1] == pytest.approx(li.gls("y ~ x", d).log_lik)


def test_fits_are_compared_by_ml(d, fit):
    table = li.anova(li.lm("y ~ x", d), li.lmer("y ~ x + (1 | class)", d), fit)
    assert_as_r(table.tidy(), "lmer", "compare", rtol=1e-7)
    assert "refitted by ML" in str(table)
    with pytest.raises(li.LinealError, match="not nested"):
        li.anova(li.lmer("y ~ x + (1 | school)", d), fit)


def test_profile_intervals(d):
    limits = li.lmer("y ~ x + (x | class) + (1 | rater)", d).variance_intervals()
    assert_as_r(limits, "lmer", "profile", rtol=1e-4, atol=1e-4)


def test_bootstrap_intervals_are_seeded_and_near_the_profile(d):
    fit = li.lmer("y ~ x + (1 | class)", d)
    drawn = fit.variance_intervals(method="bootstrap", n=200, seed=1)
    pd.testing.assert_frame_equal(drawn, fit.variance_intervals(method="bootstrap", n=200, seed=1))
    limits = ["conf_low", "conf_high"]
    np.testing.assert_allclose(drawn[limits], fit.variance_intervals()[limits], rtol=0.12)


def test_predictions(fit):
    with pytest.warns(li.LinealWarning, match="new group"):
        assert_as_r(fit.predict(NEW), "lmer", "predict", rtol=1e-5)
    assert_as_r(fit.predict(NEW[["x", "a", "arm"]], random=False), "lmer", "predict fixed", rtol=1e-5)
    np.testing.assert_allclose(fit.predict()["estimate"], fit.fitted)
    assert fit.predict(NEW.head(1).assign(rater=None)).isna().all(axis=None)
    with pytest.raises(li.LinealError, match=r"'rater'.*random=False"):
        fit.predict(NEW.head(1).drop(columns="rater"))


def dense_parts(fit, rows, classes, raters):
    """Return Z and the covariance of the effects of (x | class) + (1 | rater)."""
    in_class = rows["class"].to_numpy()[:, None] == classes
    z = np.hstack([in_class, in_class * rows[["x"]].to_numpy(), rows["rater"].to_numpy()[:, None] == raters])
    sd = fit.variances["sd"].to_numpy()
    r = fit.correlations["correlation"].item()
    covariance = np.eye(z.shape[1]) * sd[2] ** 2
    size = 2 * len(classes)
    covariance[:size, :size] = np.kron(np.outer(sd[:2], sd[:2]) * [[1, r], [r, 1]], np.eye(len(classes)))
    return z, covariance


def test_prediction_errors_are_hendersons(d):
    fit = li.lmer("y ~ x + (x | class) + (1 | rater)", d, weights="w")
    classes = np.array([*range(1, 37), 99])
    raters = np.array([*"ABCDEFGHIJKL", "new"])
    new = pd.MultiIndex.from_product([classes, raters], names=["class", "rater"]).to_frame().assign(x=1.5, w=2)
    z, covariance = dense_parts(fit, d, classes, raters)
    both = np.column_stack([np.ones(len(d)), d["x"], z])
    precision = both.T * d["w"].to_numpy() @ both / fit.sigma**2
    precision[2:, 2:] += np.linalg.inv(covariance)
    wanted = np.column_stack([np.ones(len(new)), new["x"], dense_parts(fit, new, classes, raters)[0]])
    with pytest.warns(li.LinealWarning, match="new group"):
        got = fit.predict(new, interval="prediction")
    np.testing.assert_allclose(got["std_error"] ** 2, np.sum(wanted @ np.linalg.inv(precision) * wanted, axis=1))
    in_new_groups = fit.predict(new.tail(1), random=False, interval="prediction")
    np.testing.assert_allclose(in_new_groups["conf_high"], got["conf_high"].tail(1))


def test_simulated_responses_have_the_fitted_covariance(d):
    fit = li.lmer("y ~ x + (x | class) + (1 | rater)", d, weights="w")
    z, covariance = dense_parts(fit, d, d["class"].unique(), np.unique(d["rater"]))
    root = np.linalg.cholesky(z @ covariance @ z.T + np.diag(fit.sigma**2 / d["w"]))
    errors = fit.simulate(300, seed=2).sub(fit.predict(random=False)["estimate"], axis=0)
    assert np.mean(np.linalg.solve(root, errors) ** 2) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(("unit", "origin"), [(1e-8, 0), (1e8, 0), (86_400, 1.7e9), (1, 1e6)])
@pytest.mark.parametrize("df", ["satterthwaite", "kenward-roger"])
def test_units_and_origin_do_not_matter(d, unit, origin, df):
    formula = "y ~ x + arm + (x | class) + (1 | rater)"
    plain = li.lmer(formula, d, df=df)
    moved = li.lmer(formula, d.assign(x=d["x"] * unit + origin, y=d["y"] / unit), df=df)
    columns = ["statistic", "df"]
    np.testing.assert_allclose(moved.tidy()[columns][1:], plain.tidy()[columns][1:], rtol=1e-6)
    np.testing.assert_allclose(moved.fitted * unit, plain.fitted, atol=1e-6)
    shares = ["icc", "r2_marginal", "df_residual"]
    np.testing.assert_allclose(moved.glance()[shares], plain.glance()[shares], rtol=1e-6)


def test_the_scale_of_the_weights_and_rows_of_no_weight_do_not_matter(d):
    formula = "y ~ x + (x | class)"
    kept = (d["class"] > 1) & (d.index % 7 > 0)
    plain = li.lmer(formula, d[kept], weights="w")
    scaled = li.lmer(formula, d, weights=d["w"] * kept * 1e9)
    pd.testing.assert_frame_equal(scaled.tidy(), plain.tidy(), rtol=1e-6)
    pd.testing.assert_frame_equal(
        scaled.glance().drop(columns="sigma"), plain.glance().drop(columns="sigma"), rtol=1e-6
    )
    assert scaled.n_groups == {"class": 35}


@pytest.mark.parametrize("sd", [1, 1e2, 1e4])
@pytest.mark.parametrize("df", ["satterthwaite", "kenward-roger"])
def test_a_balanced_design_gives_the_analysis_of_variance(sd, df):
    rng = np.random.default_rng(3)
    g, time = np.divmod(np.arange(48), 4)
    data = pd.DataFrame({"g": g, "time": time, "arm": g % 3, "y": rng.normal(0, 2 * sd, 12)[g] + rng.normal(size=48)})
    fit = li.lmer("y ~ factor(arm) + factor(time) + (1 | g)", data, df=df)
    between = li.anova(li.lm("y ~ factor(arm)", data.groupby("g").mean())).tidy()
    within = li.anova(li.lm("y ~ factor(g) + factor(time)", data)).tidy()
    tests = li.anova(fit).tidy()
    np.testing.assert_allclose(tests["statistic"], [between["statistic"][0], within["statistic"][1]], rtol=1e-5)
    np.testing.assert_allclose(tests["df_residual"], [9, 33], rtol=1e-4)


def test_a_variance_at_zero_is_exact_and_named(d):
    ordinary = li.lm("y ~ x + factor(class) + rater", d)
    flat = d.assign(y=ordinary.residuals + ordinary.predict(d.assign(rater="A"))["estimate"])
    fit = li.lmer("y ~ x + (1 | class) + (1 | rater)", flat)
    assert fit.is_singular
    assert fit.variances["sd"][1] == 0
    assert "between groups of rater is zero. A simpler model is y ~ x + (1 | class)." in " ".join(fit.notes)
    pd.testing.assert_frame_equal(fit.tidy(), li.lmer("y ~ x + (1 | class)", flat).tidy(), rtol=1e-5)
    assert fit.variance_intervals()["conf_low"][1] == 0


def test_a_perfect_correlation_is_exact_and_named(d):
    noise = li.lm("y ~ x * school", d).residuals
    fit = li.lmer("y ~ x + (x | school)", d.assign(y=noise + (d["class"] % 9) * (1 + d["x"])))
    assert abs(fit.correlations["correlation"].item()) == 1
    notes = " ".join(fit.notes)
    assert "perfectly correlated between groups of school. A simpler model is y ~ x + (1 | school)." in notes


def test_degenerate_fixed_parts(d):
    plain = li.lmer("y ~ x + (1 | class)", d)
    aliased = li.lmer("y ~ x + I(2 * x) + (1 | class)", d)
    pd.testing.assert_frame_equal(aliased.tidy().head(2), plain.tidy(), rtol=1e-6)
    assert aliased.log_lik == pytest.approx(plain.log_lik)
    none = li.lmer("y ~ 0 + (1 | class)", d)
    assert none.log_lik == pytest.approx(li.lmer("y ~ 0 + (1 | class)", d, method="ML").log_lik)


def test_a_double_bar_makes_a_factors_columns_independent(d):
    spelt_out = li.lmer("y ~ a + (mid + top || class)", d.join(pd.get_dummies(d["a"], dtype=float)))
    assert li.lmer("y ~ a + (a || class)", d).log_lik == pytest.approx(spelt_out.log_lik)


def test_update_adds_and_removes_random_terms(d):
    fit = li.lmer("y ~ x + (1 | class)", d)
    assert fit.update(". ~ . - (1 | class) + (x || rater)").formula == "y ~ x + (x || rater)"
    assert li.lmer("y ~ . + (1 | class)", d[["y", "x", "class"]]).log_lik == fit.log_lik
    assert "z" in li.lm("y ~ . + I((x > 1 | z > 1) & x < 3)", d[["y", "x", "z"]]).coef
    with pytest.raises(li.LinealError, match=r"li\.lmer"):
        li.lm("y ~ x", d).update(". ~ . + (1 | class)")


def test_large_numbers_name_the_same_groups_in_any_type(d):
    data = d.assign(id=d["class"] * 100_000)
    fit = li.lmer("y ~ x + (1 | id)", data)
    np.testing.assert_allclose(fit.predict(data.astype({"id": float}))["estimate"], fit.fitted)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ x", "no random term"),
        ("y ~ x + 1 | class", "in brackets"),
        ("y ~ x * (1 | class)", "interaction"),
        ("y ~ (1 | class + rater)", "cannot name groups"),
        ("y ~ (0 | class)", "intercept or predictors"),
        ("y ~ (1 | row)", "'row' has a different level"),
        ("y ~ (1 | one)", "only one group"),
        ("y ~ (one | class)", "'one' is constant"),
        ("y ~ (factor(class) | rater)", "after the bar"),
        ("y ~ school + (1 | school)", "fixed effects already"),
        ("y ~ (1 | class) + (1 | school:room)", "divide the rows in the same way"),
        ("y ~ (1 | class) + (x | class)", "repeated"),
        ("y ~ (arm | class)", "does not vary within"),
        ("y ~ (factor(row %% 2) | I(row %/% 2))", "too few rows"),
        ("class ~ (1 | class:a)", "residual"),
        ("one ~ (1 | class)", "constant"),
        ("cbind(y, x) ~ (1 | class)", "one response"),
    ],
)
def test_refusals(d, formula, words):
    with pytest.raises(li.LinealError, match=words):
        li.lmer(formula, d.assign(row=d.index, one=1))


def test_too_many_crossed_groups_are_refused():
    rng = np.random.default_rng(4)
    data = pd.DataFrame({"y": rng.normal(size=50_000), "s": rng.integers(0, 9000, 50_000), "i": np.arange(50_000) // 5})
    with pytest.raises(li.LinealError, match="limit is 8,000"):
        li.lmer("y ~ (1 | s) + (1 | i)", data)


def test_held_out_groups_are_predicted_as_new(d):
    fit = li.lmer("y ~ x + (1 | school)", d)
    errors = [
        np.mean((rows["y"] - fit.update(data=d.drop(rows.index)).predict(rows, random=False)["estimate"]) ** 2)
        for _, rows in d.groupby("school")
    ]
    np.testing.assert_allclose(np.sort(li.cross_validate(fit, folds="school").tidy()["mse"]), np.sort(errors))


def test_groups_are_resampled_whole(d, fit):
    nested = li.lmer("y ~ x + (1 | school/room)", d)
    problem = nested.problem.loaded()
    counts = np.array([2, 0, 1, 1, 1, 1, 3, 0, 0])
    resample = nested.refit(nested.units.resampled(problem, np.arange(len(d)), counts))
    assert resample.n_groups == {"room:school": 36, "school": 9}
    with pytest.raises(li.LinealError, match="cross each other"):
        li.bootstrap(fit, n=10, seed=1)


def test_a_streamed_file_gives_the_loaded_fit(d):
    formula = "y ~ x + arm + (x | class)"
    streamed = li.lmer(formula, li.read(REFERENCE / "classes.csv", stream=True))
    pd.testing.assert_frame_equal(streamed.tidy(), li.lmer(formula, d).tidy(), rtol=1e-5)


@pytest.mark.parametrize("group", ["class", "factor(class)", "school:room"])
def test_dask_gives_the_loaded_fit(d, group):
    parts = pytest.importorskip("dask.dataframe").from_pandas(d.sample(frac=1, random_state=1), npartitions=5)
    formula = f"y ~ z + arm + (scale(x) + a || {group})"
    loaded = li.lmer(formula, d, weights="w", offset="o", df="kenward-roger")
    streamed = li.lmer(formula, parts, weights="w", offset="o", df="kenward-roger")
    for table in (lambda f: f.tidy(), lambda f: f.glance(), lambda f: f.random_effects, lambda f: li.anova(f).tidy()):
        pd.testing.assert_frame_equal(table(streamed), table(loaded), rtol=1e-5, atol=1e-7)
    predicted = streamed.predict(interval="confidence").compute().sort_index()
    np.testing.assert_allclose(predicted, loaded.predict(interval="confidence"), atol=1e-6)
    with pytest.raises(li.LinealError, match="several grouping factors"):
        li.lmer("y ~ (1 | class) + (1 | rater)", parts)


@pytest.mark.parametrize("groups", ["site" + "/a" * 5000, "site" + ":(a/b)" * 40], ids=["nested", "multiplied"])
def test_endless_nesting_is_refused(d, groups):
    with pytest.raises(li.LinealError, match="up to 20 variables"):
        li.lmer(f"y ~ (1 | {groups})", d)


@pytest.mark.parametrize("random", ["(x || class)", "(0 + x | class)", "(x | class)", "(x || class) + (1 | rater)"])
def test_standardising_keeps_the_model_of_the_random_slopes(d, random):
    fit = li.lmer(f"y ~ x + z + {random}", d)
    used = d.dropna()
    ratios = used[["x", "z"]].std().to_numpy() / used["y"].std()
    plain = fit.tidy()[1:]
    standardised = li.standardize(fit).tidy()[1:]
    np.testing.assert_allclose(standardised["estimate"], plain["estimate"] * ratios, rtol=1e-6)
    np.testing.assert_allclose(standardised[["statistic", "df"]], plain[["statistic", "df"]], rtol=1e-5)


def test_standardising_keeps_the_random_slopes_of_generalised_and_pooled_fits(d):
    formula = "y ~ x + z + (x || class)"
    binary = li.glmer(formula, d.assign(y=d["y"] > d["y"].median()), family="binomial")
    pooled = li.lmer(formula, li.impute(d[["y", "x", "z", "class"]], m=2, seed=1, cluster="class"))
    for fit in (binary, pooled):
        np.testing.assert_allclose(li.standardize(fit).tidy()["statistic"][1:], fit.tidy()["statistic"][1:], rtol=1e-5)

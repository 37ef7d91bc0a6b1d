"""gls with correlated errors."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from oracle import REFERENCE, answers, assert_as_r, cases
from scipy import stats

import lineal as li
from lineal.data.value_labels import labelled_dtype

FORMULA = "y ~ base + x + arm * time"
AR1 = li.cor_ar1("~ time | id")
UNSTRUCTURED = li.cor_unstructured("~ visit | id")
CORRELATIONS = {"ar1": AR1, "uneven": li.cor_ar1("~ month | id"), "unstructured": UNSTRUCTURED}
BY_VISIT = li.var_ident("visit")
VARIANCES = {
    "constant": None,
    "ident": BY_VISIT,
    "power": li.var_power("time"),
    "exp": li.var_exp("x"),
    "fitted": li.var_power(),
}
MMRM = {"us": (UNSTRUCTURED, BY_VISIT), "ar1": (AR1, None), "ar1h": (AR1, BY_VISIT)}
FIGURES = ["estimate", "std_error", "df"]


@pytest.fixture
def trial():
    return pd.read_csv(REFERENCE / "clinic.csv")


def as_r(table, name, rtol=1e-4):  # R's searches stop early.
    assert_as_r(table, "correlated", name, rtol=rtol, atol=1e-5)


def assert_same(first, second, rtol=1e-6):
    np.testing.assert_allclose(first.tidy()[FIGURES], second.tidy()[FIGURES], rtol=rtol)
    assert first.log_lik == pytest.approx(second.log_lik, rel=1e-9)


def simulated(rng, n_subjects, n_times, rho):
    lags = np.abs(np.subtract.outer(np.arange(n_times), np.arange(n_times)))
    errors = rng.multivariate_normal(np.zeros(n_times), rho**lags, n_subjects)
    ids, times = np.indices(errors.shape).reshape(2, -1)
    return pd.DataFrame({"id": ids, "time": times, "arm": ids % 2, "y": errors.ravel()})


@pytest.mark.parametrize("case", cases("correlated", "nlme "))
def test_fits_are_nlmes(trial, case):
    correlation, variance, method = case.split()
    fit = li.gls(FORMULA, trial, correlation=CORRELATIONS[correlation], variance=VARIANCES[variance], method=method)
    found = fit.correlations()
    per_unit = found["estimate"] ** (1 / found.get("lag", 1))
    as_r({**fit.glance(), **fit.tidy(), "correlation": per_unit}, f"nlme {case}")


@pytest.mark.parametrize("structure", MMRM)
def test_degrees_of_freedom_are_mmrms(trial, structure):
    correlation, variance = MMRM[structure]
    fit = li.gls("y ~ base + arm * visit", trial, correlation=correlation, variance=variance)
    as_r(fit.tidy(), f"mmrm {structure}")
    means = li.emmeans(fit, "arm", by="visit")
    as_r(means.tidy(), f"means {structure}")
    as_r(means.pairs().tidy(), f"pairs {structure}")
    joint = li.hypothesis(fit, [f"armplacebo:visitv{k} = 0" for k in range(2, 6)]).test
    as_r({"statistic": joint.statistic, "df_residual": joint.df_residual}, f"joint {structure}")


@pytest.mark.parametrize("structure", MMRM)
def test_kenward_and_rogers_correction_is_mmrms(trial, structure):
    correlation, variance = MMRM[structure]
    fit = li.gls("y ~ arm * visit", trial, correlation=correlation, variance=variance, df="kenward-roger")
    fit = fit.update("y ~ base + arm * visit")
    as_r(fit.tidy(), f"kenward-roger {structure}")
    joint = li.hypothesis(fit, [f"armplacebo:visitv{k} = 0" for k in range(2, 6)]).test
    as_r({"statistic": joint.statistic, "df_residual": joint.df_residual}, f"kenward-roger joint {structure}")
    assert "Kenward and Roger's" in fit.notes[-1]
    assert "df='kenward-roger'" in fit.call


def test_kenward_and_rogers_test_of_complete_data_is_hotellings():
    data = simulated(np.random.default_rng(3), 12, 4, 0.5)
    options = {"correlation": li.cor_unstructured("~ time | id"), "variance": li.var_ident("time")}
    found = li.anova(li.gls("y ~ arm * factor(time)", data, df="kenward-roger", **options)).tidy().iloc[-1]
    changes = np.diff(data["y"].to_numpy().reshape(12, 4))
    wide = pd.DataFrame(changes, columns=list("abc")).assign(arm=np.arange(12) % 2)
    exact = li.manova(li.lm("cbind(a, b, c) ~ arm", wide)).tidy().iloc[0]
    assert found["df_residual"] == pytest.approx(8, rel=1e-5)
    assert "use df='kenward-roger'" in li.gls("y ~ arm * factor(time)", data, **options).notes[-1]
    assert found["p_value"] == pytest.approx(exact["p_value"], rel=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"variance": BY_VISIT}, "Add correlation="), ({"correlation": AR1, "method": "ML"}, "for REML")],
)
def test_kenward_and_rogers_correction_needs_correlations_and_reml(trial, options, message):
    with pytest.raises(li.LinealError, match=message):
        li.gls(FORMULA, trial, df="kenward-roger", **options)


def test_residuals_intervals_and_comparisons_are_nlmes(trial):
    ar1 = li.gls(FORMULA, trial, correlation=AR1)
    free = li.gls(FORMULA, trial, correlation=UNSTRUCTURED, variance=BY_VISIT)
    as_r(ar1.augment(), "normalised ar1")
    as_r(free.augment(), "normalised unstructured")
    as_r(ar1.correlations(), "intervals ar1")
    as_r(free.correlations(), "intervals free")
    as_r(li.anova(li.lm(FORMULA, trial), ar1, free).tidy(), "compare")


def test_one_series():
    fit = li.gls("level ~ year", answers("correlated")["lake"], correlation=li.cor_ar1("~ year"))
    as_r({**fit.glance(), **fit.tidy()}, "one series")
    for analysis in (li.bootstrap, li.cross_validate):
        with pytest.raises(li.LinealError, match="one correlated series"):
            analysis(fit)


def test_two_visits_give_the_exact_t_tests(rng):
    data = simulated(rng, 14, 2, 0.6)
    wide = data.pivot_table("y", ["id", "arm"], "time").reset_index()
    fit = li.gls("y ~ arm * time", data, correlation=li.cor_unstructured("~ time | id"), variance=li.var_ident("time"))
    exact = li.lm("change ~ arm", {"change": wide[1] - wide[0], "arm": wide["arm"]}).tidy()
    np.testing.assert_allclose(fit.tidy()["p_value"][2:], exact["p_value"], rtol=1e-6)
    np.testing.assert_allclose(fit.tidy()["df"], 12, rtol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_the_fit_is_the_maximum_of_the_normal_density(seed):
    rng = np.random.default_rng(seed)
    data = simulated(rng, 15, 8, rng.uniform(-0.9, 0.95)).sample(frac=0.6, random_state=seed)
    fit = li.gls("y ~ arm + time", data, correlation=AR1, method="ML")
    lags = np.abs(np.subtract.outer(*[data["time"].to_numpy()] * 2))
    together = np.equal.outer(*[data["id"].to_numpy()] * 2)
    x = fit.model_matrix().to_numpy()

    def log_lik(rho):
        precision = np.linalg.inv(rho**lags * together)
        residuals = data["y"] - x @ np.linalg.solve(x.T @ precision @ x, x.T @ precision @ data["y"])
        variance = residuals @ precision @ residuals / len(data)
        return stats.multivariate_normal.logpdf(residuals, cov=variance * rho**lags * together)

    assert fit.log_lik == pytest.approx(log_lik(fit.correlations()["estimate"].item()), rel=1e-10)
    assert fit.log_lik >= max(map(log_lik, np.linspace(-0.95, 0.95, 20)))


@pytest.mark.parametrize("seed", [9, 12, 30, 38])
def test_the_higher_of_two_peaks_in_the_variance_is_found(seed):
    rng = np.random.default_rng(seed)
    data = simulated(rng, 60, 6, 0.9).assign(x=rng.normal(size=360), level=1.0)
    data["y"] += 0.8 * data["x"]  # The formula lacks x, and the variance function stands in for it.
    fit = li.gls("y ~ 0 + level", data, correlation=AR1, variance=li.var_exp("x"), method="ML")
    rate = fit.variance_parameters["estimate"].item()
    sds = np.exp(-rate * data["x"])
    mirrored = li.gls("y ~ 0 + level", data.assign(y=data["y"] / sds, level=1 / sds), correlation=AR1, method="ML")
    assert fit.log_lik >= mirrored.log_lik - np.log(sds).sum()


@pytest.mark.parametrize("correlation", CORRELATIONS)
def test_neither_the_order_of_rows_nor_units_matter(trial, correlation):
    options = {"correlation": CORRELATIONS[correlation], "variance": BY_VISIT}
    fit = li.gls(FORMULA, trial, **options)
    shuffled = li.gls(FORMULA, trial.sample(frac=1, random_state=1), **options)
    assert_same(fit, shuffled)
    pd.testing.assert_frame_equal(shuffled.augment().sort_index(), fit.augment(), rtol=1e-5)
    moved = li.gls(FORMULA, trial.assign(y=trial["y"] * 1e-6 + 1, x=trial["x"] + 1e8), **options)
    np.testing.assert_allclose(moved.tidy()[["statistic", "df"]][1:], fit.tidy()[["statistic", "df"]][1:], rtol=1e-5)


@pytest.mark.parametrize("time", ["I(2 * time)", "I(time / 10)", "I(-time)", "date", "ordered", "coded"])
def test_the_unit_of_time_does_not_matter(rng, time):
    data = simulated(rng, 30, 6, -0.5).query("time != 3").sample(frac=0.9, random_state=1)
    weeks = {week: f"Week {10 - week}" for week in range(6)}
    data["date"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(7 * data["time"], "D")
    data["ordered"] = pd.Categorical.from_codes(data["time"], list(weeks.values()))
    del weeks[3]
    data["coded"] = data["time"].map(weeks).astype(labelled_dtype(weeks))
    fit = li.gls("y ~ arm", data, correlation=li.cor_ar1(f"~ {time} | id"))
    assert_same(fit, li.gls("y ~ arm", data, correlation=AR1))
    assert fit.correlations()["estimate"].item() < -0.3
    said = {"date": "a lag of 7 days", "ordered": "one step apart", "coded": "scored by its codes"}
    assert said.get(time, "") in fit.to_text()


def test_uneven_times_with_no_positive_correlation_give_least_squares(rng):
    data = simulated(rng, 40, 4, -0.6)
    fit = li.gls("y ~ arm", data.assign(time=data["time"] + rng.uniform(0, 0.2, len(data))), correlation=AR1)
    np.testing.assert_allclose(fit.tidy()["p_value"], li.lm("y ~ arm", data).tidy()["p_value"], rtol=1e-6)
    assert "estimated as zero" in " ".join(fit.notes)


def test_aliased_columns_offsets_subsets_and_nested_ids(trial):
    fit = li.gls("y ~ x + arm", trial, correlation=AR1)
    aliased = li.gls("y ~ x + I(2 * x) + arm", trial, correlation=AR1)
    np.testing.assert_allclose(aliased.tidy()[FIGURES].dropna(), fit.tidy()[FIGURES], rtol=1e-6)
    np.testing.assert_allclose(
        li.anova(aliased, type=1).tidy()["p_value"].dropna(), li.anova(fit, type=1).tidy()["p_value"]
    )
    offset = li.gls("y ~ x + arm + offset(base)", trial.assign(y=trial["y"] + trial["base"]), correlation=AR1)
    assert_same(offset, fit)
    np.testing.assert_allclose(offset.residuals, fit.residuals, atol=1e-7)
    assert_same(li.gls("y ~ x + arm", trial, correlation=AR1, subset="x > 2"), fit.update(data=trial.query("x > 2")))
    restarted = trial.assign(id=trial.groupby("arm")["id"].rank(method="dense"))
    assert_same(li.gls("y ~ x + arm", restarted, correlation=li.cor_ar1("~ time | arm/id")), fit)


def test_a_prediction_interval_has_the_visits_variance(trial):
    fit = li.gls("y ~ visit", trial, correlation=UNSTRUCTURED, variance=BY_VISIT)
    found = fit.predict({"visit": ["v5"]}, interval="prediction").iloc[0]
    sd = fit.sigma * fit.variance_parameters["estimate"].iloc[-1]
    margin = stats.t.ppf(0.975, li.emmeans(fit, "visit").tidy()["df"].iloc[-1]) * np.hypot(sd, found["std_error"])
    assert found["conf_high"] - found["estimate"] == pytest.approx(margin)
    own = fit.predict(interval="prediction")
    np.testing.assert_allclose(own, fit.predict(trial.loc[own.index], interval="prediction"))


@pytest.mark.parametrize("variance", VARIANCES)
def test_standardising_changes_no_test(trial, variance):
    fit = li.gls("y ~ base + x", trial, correlation=AR1, variance=VARIANCES[variance])
    np.testing.assert_allclose(li.standardize(fit).tidy()["p_value"][1:], fit.tidy()["p_value"][1:], rtol=1e-4)


def test_subjects_are_resampled_and_held_out_whole(trial):
    fit = li.gls("y ~ x + time", trial.dropna(), correlation=AR1)
    refits = []
    resampled = li.bootstrap(fit, n=3, seed=1, statistic=lambda each: refits.append(each) or each.coef)
    assert "resamples of subjects" in resampled.to_text()
    for refit in refits:
        copies = refit.augment()["id"].value_counts() / fit.augment()["id"].value_counts()
        assert (copies.dropna() % 1 == 0).all()
        assert copies.sum() == refit.n_subjects == fit.n_subjects
    with pytest.raises(li.LinealError, match="resampled if"):
        li.bootstrap(fit, method="residuals")
    with pytest.warns(li.LinealWarning, match="divide"):
        li.cross_validate(fit, folds=trial.dropna()["time"])


def test_the_call_and_a_pickle_give_the_fit_again(trial):
    fit = li.gls(FORMULA, trial, correlation=AR1, variance=BY_VISIT, subset="x > 2")
    assert fit.call == (
        f"li.gls('{FORMULA}', data, variance=li.var_ident('visit'), subset='x > 2', "
        "correlation=li.cor_ar1('~ time | id'), method='REML')"
    )
    assert_same(pickle.loads(pickle.dumps(fit)), fit)


def test_comparisons_that_are_not_nested_are_refused(trial):
    ar1 = li.gls(FORMULA, trial, correlation=AR1)
    others = [
        li.gls(FORMULA, trial, variance=BY_VISIT),
        li.gls(FORMULA, trial, correlation=CORRELATIONS["uneven"], variance=BY_VISIT),
    ]
    for other in others:
        with pytest.raises(li.LinealError, match="not nested"):
            li.anova(ar1, other)
    with pytest.raises(li.LinealError, match="method='ML'"):
        li.anova(ar1.update(". ~ . - x"), ar1)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("~ 1 | id", "names the column of times"),
        ("y ~ time | id", "nothing before"),
        ("~ time + x | id", "one time and one subject"),
        (0.5, "not a float"),
        ("~ visit | id", "which is text"),
        ("~ id | time", "which is text"),
        ("~ week | id", "week"),
        ("~ time", "several series"),
        ("~ time | arm", "both have time = 1 and arm = "),
        ("~ time | interaction(id, time)", "No two rows"),
    ],
)
def test_bad_series_are_refused(trial, formula, words):
    with pytest.raises(li.LinealError, match=words):
        li.gls("y ~ x", trial, correlation=li.cor_ar1(formula))


@pytest.mark.parametrize(
    ("change", "formula", "correlation", "words"),
    [
        (lambda d: pd.concat([d, d[3:4]], ignore_index=True), "y ~ x", UNSTRUCTURED, "index 3 and"),
        (lambda d: d, "y ~ x", li.cor_unstructured("~ month | id"), "at most 30"),
        (lambda d: d[d["time"] != np.where(d["arm"] == "drug", 1, 5)], "y ~ x", UNSTRUCTURED, "No subject has both"),
        (lambda d: d[d["id"] < "s06"], "y ~ visit", UNSTRUCTURED, "too few"),
        (lambda d: d, "y ~ id + time", UNSTRUCTURED, "no best estimate"),
        (lambda d: d, "base ~ arm", AR1, "tends to ±1"),
        (lambda d: d.assign(y=d["y"] * (d["time"] > 1)), "y ~ visit", UNSTRUCTURED, "fitted exactly"),
        (lambda d: d, "y ~ 0", AR1, "coefficients"),
        (lambda d: d, "y ~ x", "ar1", "correlation= takes"),
    ],
)
def test_covariances_that_cannot_be_estimated_are_refused(trial, change, formula, correlation, words):
    variance = BY_VISIT if correlation is UNSTRUCTURED else None
    with pytest.raises(li.LinealError, match=words):
        li.gls(formula, change(trial), correlation=correlation, variance=variance)


@pytest.mark.parametrize(
    ("n_subjects", "n_times", "offered"),
    [(40, 4, 'unstructured("~ time | id")'), (12, 15, 'ar1("~ time | id")'), (1, 120, 'ar1("~ time")')],
)
def test_check_offers_a_structure_that_fits(rng, n_subjects, n_times, offered):
    data = simulated(rng, n_subjects, n_times, 0.8).assign(x=rng.normal(size=n_subjects * n_times))
    remedy = li.check(li.lm("y ~ x", data)).tidy().set_index("check")["remedy"]["independence"]
    assert f"li.gls(fit.formula, data, correlation=li.cor_{offered})" in remedy
    kind, formula = re.search(r'li\.(cor_\w+)\("(.*?)"\)', remedy).groups()
    assert li.gls("y ~ x", data, correlation=getattr(li, kind)(formula)).aic < li.gls("y ~ x", data).aic
    events = li.glm("I(y > 0) ~ x", data, family="binomial")
    assert "gls" not in " ".join(li.check(events).tidy()["remedy"])


def verdicts(fit):
    return li.check(fit).tidy().set_index("check")["verdict"]


@pytest.mark.parametrize("correlation", [AR1, li.cor_unstructured("~ time | id")])
def test_check_finds_what_is_planted_and_no_more(rng, correlation):
    data = simulated(rng, 100, 6, 0.7).assign(x=rng.normal(size=600)).sample(frac=0.9, random_state=1)
    assert li.check(li.gls("y ~ x + time", data, correlation=correlation)).passed
    faults = {
        "linearity": data["y"] + data["x"] ** 2,
        "constant variance": data["y"] * np.exp(data["x"] / 2),
        "normality": data["y"] + rng.exponential(size=len(data)) ** 2,
        "independence": data["y"] + 2 * rng.normal(size=10)[data["id"] % 10],
    }
    if correlation is AR1:
        faults["autoregression"] = rng.normal(size=len(data)) + rng.normal(size=100)[data["id"]]
    for name, y in faults.items():
        fit = li.gls("y ~ x + time", data.assign(y=y, clinic=data["id"] % 10), correlation=correlation)
        assert verdicts(fit)[name] != "ok", name


def test_a_report_counts_the_subjects_and_gives_the_correlation(trial):
    text = " ".join(li.report(li.gls(FORMULA, trial, correlation=AR1)).to_text().split())
    assert f"observations of {trial.dropna()['id'].nunique()} subjects" in text
    assert "at a lag of 1 in time was ρ = ." in text

import pickle

import numpy as np
import pandas as pd
import pytest
from oracle import REFERENCE, assert_as_r, cases

import lineal as li
from lineal.numerics.glm import likelihood

FITS = {
    "logit": ("event ~ x * b + m + a", {"family": "binomial"}),
    "probit": ("flag ~ x + a", {"family": "binomial", "link": "probit"}),
    "cloglog": ("b ~ z", {"family": "binomial", "link": "cloglog", "offset": "x / 20"}),
    "trials": ("cbind(hits, trials - hits) ~ z + a", {"family": "binomial"}),
    "shares": ("I(hits / trials) ~ z + a", {"family": "quasibinomial", "weights": "trials"}),
    "poisson": ("count ~ z * a + offset(log(w))", {"family": "poisson", "weights": "k"}),
    "quasi": ("count ~ 0 + a + z", {"family": "quasipoisson", "link": "sqrt"}),
    "aliased": ("count ~ a * e", {"family": "poisson"}),
    "gamma": ("y ~ x + a", {"family": "Gamma", "weights": "w"}),
    "gaussian": ("y ~ x + b", {"link": "log"}),
    "negbin": ("count ~ z + a", {"family": "negative_binomial"}),
}
# R stops on the change in deviance, which leaves its coefficients about seven digits.
CLOSE = {"rtol": 2e-6, "atol": 1e-7}


@pytest.fixture
def fit(d):
    d = d.assign(trials=d.k + 2, hits=np.minimum(d["count"] // 2, d.k + 2))
    return lambda name, **options: li.glm(FITS[name][0], d, **FITS[name][1], **options)


@pytest.mark.parametrize("name", FITS)
def test_fits_are_rs(d, fit, name):
    model = pickle.loads(pickle.dumps(fit(name)))
    assert_as_r(model.tidy(), "glm", f"tidy {name}", **CLOSE)
    assert_as_r(model.glance(), "glm", f"glance {name}", **CLOSE)
    assert_as_r(model.predict(d[3:8]), "glm", f"predict {name}", **CLOSE)
    if name != "poisson":
        assert_as_r(li.influence(model).tidy().head(6), "glm", f"influence {name}", **CLOSE)
    assert "nan" not in repr(model) + model.apa() + repr(li.check(model))


@pytest.mark.parametrize("case", cases("glm", "anova "))
def test_analysis_of_deviance(fit, case):
    assert_as_r(li.anova(fit(case[2:]), type=int(case[0]), test="LR").tidy(), "glm", f"anova {case}", **CLOSE)


def test_the_linear_models_analyses_serve_it(fit):
    model = fit("logit")
    assert_as_r(li.anova(model, type=2, test="Wald").tidy(), "glm", "wald", **CLOSE)
    assert_as_r(fit("logit", vcov="HC3").tidy(), "glm", "robust", **CLOSE)
    assert_as_r(fit("logit", cluster="site", vcov="HC0").tidy(), "glm", "cluster", **CLOSE)
    assert_as_r(li.vif(model.update(". ~ . - x:b")).tidy(), "glm", "vif", **CLOSE)
    assert_as_r(li.hypothesis(model, "aMid = atop").tidy(), "glm", "hypothesis", **CLOSE)
    assert_as_r(li.anova(model.update(". ~ . - a"), model).tidy(), "glm", "nested", **CLOSE)
    assert_as_r(li.anova(fit("quasi").update(". ~ . - z"), fit("quasi"), test="F").tidy(), "glm", "nested F", **CLOSE)
    assert_as_r(li.anova(fit("negbin").update(". ~ z"), fit("negbin")).tidy(), "glm", "nested negbin", **CLOSE)


@pytest.mark.parametrize("name", cases("glm", "profile "))
def test_profile_intervals(fit, name):
    # R interpolates its profile by a spline.
    assert_as_r(fit(name).tidy(interval="profile"), "glm", f"profile {name}", rtol=0, atol=1e-3)


def test_separation_is_named_and_firth_mends_it(d):
    with pytest.warns(li.LinealWarning, match="Separation: 'x' predicts.*firth"):
        separated = li.glm("I(x > 11) ~ x + b", d, family="binomial")
    assert "NOT CONVERGED" in repr(separated)
    assert not separated.glance()["converged"][0]
    mended = li.glm("I(x > 11) ~ x + b", d, family="binomial", method="firth")
    assert_as_r(mended.tidy(), "glm", "firth", **CLOSE)
    assert_as_r(mended.tidy(interval="profile").tail(1), "glm", "firth limits", **CLOSE)


def test_firth_finds_the_higher_of_two_peaks():
    options = {"family": "binomial", "method": "firth"}
    peaks = li.glm("event ~ z * b + a", pd.read_csv(REFERENCE / "firth_peaks.csv"), weights="trials", **options)
    assert_as_r(peaks.tidy(), "glm", "firth peaks", **CLOSE)
    curved = li.glm("event ~ log(z) + b + x", pd.read_csv(REFERENCE / "firth_profile.csv"), **options)
    assert_as_r(curved.tidy(interval="profile")[1:2], "glm", "firth far limit", **CLOSE)
    far = li.glm("event ~ z * b + a", pd.read_csv(REFERENCE / "firth_far_peak.csv"), **options)
    assert_as_r(far.tidy(interval="profile").tail(1), "glm", "firth far peak", **CLOSE)


@pytest.mark.parametrize(("family", "link"), [("binomial", "logit"), ("binomial", "probit"), ("poisson", "log")])
def test_quasi_complete_separation_names_only_its_term(d, family, link):
    d["event"] *= d.a != "top"
    with pytest.warns(li.LinealWarning, match="Separation: 'a' "):
        model = li.glm("event ~ x + a + b", d, family=family, link=link)
    without = li.glm("event ~ x + a + b", d[d.a != "top"], family=family, link=link)
    limits = model.tidy(interval="profile").set_index("term")[["conf_low", "conf_high"]]
    assert limits.loc["atop", "conf_low"] == -np.inf
    assert -5 < limits.loc["atop", "conf_high"] < 0
    np.testing.assert_allclose(
        limits.loc["x"], without.tidy(interval="profile").loc[1, ["conf_low", "conf_high"]].astype(float), rtol=1e-4
    )


def test_a_steep_fit_is_not_separation(rng):
    x = rng.normal(size=3000)
    assert li.glm("y ~ x", {"x": x, "y": rng.logistic(size=3000) < 40 * x}, family="binomial").converged


def test_a_pilot_start_and_a_timestamp_change_nothing(rng, monkeypatch):
    data = pd.DataFrame({"x": rng.integers(0, 99, 20_000), "g": rng.choice(list("abcdefgh"), 20_000)})
    data["y"] = rng.logistic(size=20_000) < data.x / 50 - 1
    data.loc[:1, ["g", "y"]] = [["rare", True], ["rare", False]]
    plain = [li.glm(f, data, family="binomial").tidy()[1:] for f in ("y ~ x + g", "y ~ x")]
    monkeypatch.setattr(likelihood, "_PILOT_ROWS", 1000)
    for formula, expected in zip(("y ~ x + g", "y ~ x"), plain, strict=True):
        moved = li.glm(formula, data.assign(x=data.x + 1.7e9), family="binomial")
        pd.testing.assert_frame_equal(moved.tidy()[1:], expected, rtol=1e-7)


def test_intervals_stay_in_range_and_the_event_is_named(fit):
    predicted = fit("probit").predict({"x": [-90, 200], "a": "top"}, interval="confidence")
    assert ((predicted >= 0) & (predicted <= 1)).all(axis=None)
    assert "The event is b = v." in repr(fit("cloglog"))


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("a ~ x", {"family": "binomial"}, "'a' must have two levels"),
        ("k ~ x", {"family": "binomial"}, "'k' must lie from 0 to 1"),
        ("I(z / 10) ~ x", {"family": "binomial"}, "trials as weights"),
        ("I(x > 0) ~ z", {"family": "binomial"}, "same in every row"),
        ("y ~ x", {"family": "poisson"}, "'y' must be whole counts"),
        ("m ~ x", {"family": "gamma"}, "'m' must be positive"),
        ("k ~ x", {"family": "poison"}, "Did you mean 'poisson'"),
        ("k ~ x", {"family": "poisson", "link": "logit"}, "'log'"),
        ("I(x > 9) ~ x", {"family": "binomial", "link": "log"}, "did not converge"),
        ("y ~ x", {"method": "firth"}, "binomial logit"),
    ],
)
def test_bad_input_is_named(d, formula, options, words):
    with pytest.raises(li.LinealError, match=words):
        li.glm(formula, d, **options)


def test_roc_is_procs(d):
    curve = li.roc(d.event, d.x.round())
    for name, table in {
        "": curve.glance(),
        " curve": curve.tidy(),
        " youden": curve.best(),
        " corner": curve.best("corner"),
    }.items():
        assert_as_r(table, "glm", f"roc{name}")
    for paired in (True, False):
        assert_as_r(
            curve.compare(li.roc("event ~ y", d), paired=paired).tidy(), "glm", f"roc test {str(paired).upper()}"
        )


def test_counts_and_new_data_give_the_rows_curve_and_table(d):
    rows = li.glm("b ~ a + flag", d, family="binomial")
    cells = pd.crosstab([d.a, d.flag], d.b).reset_index()
    counts = li.glm("cbind(v, u) ~ a + flag", cells, family="binomial")
    for analysis in (li.roc, lambda *given, **options: li.confusion(*given, threshold=0.4, **options)):
        expected = analysis(rows).glance().drop(columns="n")
        pd.testing.assert_frame_equal(analysis(counts).glance().drop(columns="n"), expected)
        pd.testing.assert_frame_equal(analysis(rows, data=d).glance().drop(columns="n"), expected)


def test_grouping_the_rows_changes_no_summary(d):
    cells = pd.crosstab([d.a, d.flag], d.b).reset_index()
    rows, counts = (
        li.glm("b ~ a + flag", d, family="binomial"),
        li.glm("cbind(v, u) ~ a + flag", cells, family="binomial"),
    )
    pd.testing.assert_frame_equal(li.effects(rows, "a").tidy(), li.effects(counts, "a").tidy())
    pd.testing.assert_frame_equal(rows.glance().filter(like="r2_"), counts.glance().filter(like="r2_"))


def test_a_failed_one_step_deletion_is_nan_and_flagged():
    fit = li.glm("y ~ 1", {"y": [1, 1.1, 1, 1.1, 0.01]}, family="gamma", link="log")
    last = li.influence(fit).tidy().iloc[-1]
    assert (np.isnan(last["dffits"]), last["influential"]) == (True, True)


@pytest.mark.parametrize("seed", range(12))
def test_a_very_skewed_gamma_response_is_fitted_to_where_its_score_is_zero(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=100)
    y = np.exp(x) * rng.gamma(0.1, 10, 100)
    residuals = y / li.glm("y ~ x", {"x": x, "y": y}, family="gamma", link="log").fitted - 1
    score_in_errors = np.array([residuals.sum(), residuals @ x]) / np.linalg.norm(residuals)
    assert score_in_errors == pytest.approx([0, 0], abs=1e-5)

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from oracle import REFERENCE, answers, assert_as_r
from scipy import integrate, special, stats

import lineal as li
from lineal.models.core.overdispersion import Overdispersion
from lineal.models.core.random_effects import RandomEffects

HITS = "cbind(hits, trials - hits)"
BOTH = "(1 | patient) + (1 | rater)"
MODELS = {
    "slope": ("event ~ x + arm + (x | patient)", "binomial", {}),
    "crossed": (f"{HITS} ~ x + arm + (x | patient) + (1 | rater)", "binomial", {}),
    "nested": (f"{HITS} ~ x + (1 | clinic/patient)", "binomial", {}),
    "shares": ("I(hits / trials) ~ x + (x || patient)", "binomial", {"weights": "trials"}),
    "probit": (f"event ~ x + {BOTH}", "binomial", {"link": "probit"}),
    "cloglog": ("event ~ x + (1 | patient)", "binomial", {"link": "cloglog"}),
    "risk": ("rare ~ x + (1 | clinic)", "binomial", {"link": "log"}),
    "poisson": ("count ~ x + arm + (x | patient) + (1 | rater)", "poisson", {"offset": "log(days)"}),
    "weighted": ("count ~ x + (1 | patient)", "poisson", {"weights": "w"}),
    "root": ("many ~ x + (1 | patient)", "poisson", {"link": "sqrt"}),
    "additive": ("many ~ x + (1 | patient)", "poisson", {"link": "identity"}),
    "negbin": (f"count ~ x + arm + offset(log(days)) + {BOTH}", "negative_binomial", {}),
    "gamma": (f"cost ~ x + {BOTH}", "gamma", {"link": "log"}),
    "inverse": ("cost ~ x + (1 | patient)", "gamma", {}),
}
AGAINST_GLMMTMB = list(MODELS)
MODELS |= {
    "binary": ("event ~ x + arm + (1 | patient)", "binomial", {}),
    "counts": (f"count ~ x + {BOTH}", "poisson", {}),
    "spread": ("count ~ x + (1 | patient)", "negative_binomial", {}),
    "each row": ("count ~ x + (1 | patient) + (1 | visit)", "poisson", {}),
}


def visits():
    return pd.read_csv(REFERENCE / "visits.csv").assign(visit=lambda d: d.index)


@cache
def fitted(name):
    formula, family, options = MODELS[name]
    return li.glmer(formula, visits(), family=family, **options)


def grouped(seed, n_groups=30, size=8):
    """A predictor, groups, and a linear predictor with a random intercept and slope."""
    rng = np.random.default_rng(seed)
    g = np.repeat(np.arange(n_groups), size)
    x = rng.normal(size=len(g))
    eta = 0.5 * x + rng.normal(0, 0.8, n_groups)[g] + rng.normal(0, 0.5, n_groups)[g] * x
    return pd.DataFrame({"g": g, "x": x, "y": rng.binomial(1, special.expit(eta)), "k": rng.poisson(np.exp(eta))})


@pytest.mark.parametrize("name", AGAINST_GLMMTMB)
def test_fits_agree_with_glmmtmb(name):
    fit = fitted(name)
    assert fit.converged
    # glmmTMB differences its gradient by a fixed step, which is coarse for the tiny coefficients of an inverse link.
    assert_as_r(fit.tidy(), "glmer", f"tidy {name}", rtol=1e-4 if name == "inverse" else 1e-5)
    assert_as_r(fit.glance(), "glmer", f"glance {name}", rtol=1e-10)
    assert_as_r({"sd": np.sort(fit.variances["sd"])}, "glmer", f"sd {name}", rtol=1e-5, atol=1e-6)
    assert_as_r({"fitted": fit.fitted[:5]}, "glmer", f"fitted {name}", rtol=1e-5)


def test_family_parameters_agree_with_glmmtmb():
    assert_as_r(fitted("negbin").glance(), "glmer", "theta", rtol=1e-5)
    assert_as_r(fitted("gamma").glance(), "glmer", "dispersion", rtol=1e-5)


@pytest.mark.parametrize("name", ["slope", "negbin", "gamma"])
def test_predictions_for_a_typical_group(name):
    new = visits()[:5].drop(columns=["patient", "rater"])
    assert_as_r(fitted(name).predict(new, random=False), "glmer", f"population {name}", rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "formula", "family", "nodes"),
    [
        ("binary", "event ~ x + arm + (1 | patient)", "binomial", 9),
        ("slope", f"{HITS} ~ x + (0 + x | patient)", "binomial", 5),
        ("counts", "count ~ x + offset(log(days)) + (1 | patient)", "poisson", 15),
    ],
)
def test_quadrature_agrees_with_lme4(name, formula, family, nodes):
    fit = li.glmer(formula, visits(), family=family, quadrature=nodes)
    assert_as_r(fit.tidy(), "glmer", f"quadrature {name}", rtol=1e-5)
    if name == "binary":  # For other responses, lme4 leaves the constants out of a likelihood by quadrature.
        assert_as_r(fit.glance(), "glmer", "quadrature log_lik", rtol=1e-10)


def test_quadrature_reaches_the_integral():
    data = visits().dropna().query("clinic == 'c1'")
    fit = li.glmer("count ~ 1 + (1 | patient)", data, family="negative_binomial", quadrature=30)
    theta = fit.statistics["theta"]

    def density(u, counts):
        mean = np.exp(fit.coef.iloc[0] + fit.variances["sd"][0] * u)
        return stats.nbinom.pmf(counts, theta, theta / (theta + mean)).prod() * stats.norm.pdf(u)

    integrals = [integrate.quad(density, -8, 8, (rows,), epsabs=0)[0] for _, rows in data.groupby("patient")["count"]]
    assert not fit.is_singular
    assert fit.log_lik == pytest.approx(np.log(integrals).sum(), abs=1e-8)


@pytest.mark.parametrize(
    ("response", "family", "link"),
    [
        *((HITS, "binomial", link) for link in ("logit", "probit", "cloglog")),
        *(("cbind(many, 100 - many)", "binomial", link) for link in ("log", "identity")),
        *(("many", "poisson", link) for link in ("log", "identity", "sqrt")),
        *(("I(many + count)", "negative_binomial", link) for link in ("log", "identity", "sqrt")),
        ("count", "negative_binomial", "log"),
        *(("cost", "gamma", link) for link in ("log", "identity", "inverse")),
    ],
)
@pytest.mark.parametrize(("random", "nodes"), [("(x | clinic) + (1 | rater)", None), ("(1 | clinic)", 3)])
def test_the_gradient_is_exact(response, family, link, random, nodes):
    fit = li.glmer(f"{response} ~ x + {random}", visits(), family=family, link=link, weights="w", quadrature=nodes)
    optimum = fit._maximum.optimum
    chart = optimum.chart

    def point(coordinates):
        return optimum.objective(*chart.moved(coordinates))

    away = np.random.default_rng(1).uniform(0.01, 0.03, len(chart.gradient(optimum.point)))
    slopes = [(point(away + step).value - point(away - step).value) / 2e-5 for step in 1e-5 * np.eye(len(away))]
    np.testing.assert_allclose(chart.gradient(point(away)), slopes, rtol=1e-4, atol=1e-4)


def test_modes_residuals_and_tests_agree_with_r():
    binary = fitted("binary")
    assert_as_r(binary.random_effects, "glmer", "modes", rtol=1e-5, atol=1e-6)
    assert_as_r(li.anova(binary).tidy(), "glmer", "wald", rtol=1e-4)
    assert_as_r(li.anova(binary.update(". ~ . - arm"), binary).tidy()[1:], "glmer", "nested fits", rtol=1e-7)
    limits = binary.variance_intervals()[["conf_low", "conf_high"]]
    assert_as_r({"sd": limits}, "glmer", "profile", rtol=1e-4)
    rows = fitted("counts").capability(RandomEffects).residuals()
    residuals = {"deviance": fitted("counts").residuals[:8], "pearson": rows.pearson[:8]}
    assert_as_r(residuals, "glmer", "residuals", rtol=1e-5, atol=1e-6)
    assert_as_r({"statistic": fitted("counts").capability(Overdispersion).statistic}, "glmer", "pearson", rtol=1e-6)


@pytest.mark.parametrize("name", [key[7:] for key in answers("glmer") if key.startswith("shares ")])
def test_icc_and_r_squared_agree_with_performance(name):
    assert_as_r(fitted(name).glance(), "glmer", f"shares {name}", rtol=1e-4)


@pytest.mark.parametrize(("response", "family"), [("y", "binomial"), ("k", "poisson")])
def test_units_and_origins_change_nothing(response, family):
    data = grouped(3)
    plain = li.glmer(f"{response} ~ x + (x | g)", data, family=family)
    moved = li.glmer(f"{response} ~ x + (x | g)", data.assign(x=data.x * 1e4 + 1.7e9), family=family)
    assert moved.tidy()["statistic"][1] == pytest.approx(plain.tidy()["statistic"][1], rel=1e-6)
    pd.testing.assert_frame_equal(moved.glance(), plain.glance(), rtol=1e-6)
    pd.testing.assert_frame_equal(moved.predict(), plain.predict(), rtol=1e-5)


def test_the_unit_of_exposure_changes_only_the_intercept():
    in_hours = li.glmer(MODELS["poisson"][0], visits(), family="poisson", offset="log(24 * days)")
    pd.testing.assert_frame_equal(in_hours.glance(), fitted("poisson").glance(), rtol=1e-6)


def test_every_way_of_writing_trials_gives_one_fit():
    data = visits()[:200]
    single = data.loc[data.index.repeat(data.trials)]
    single = single.assign(y=np.where(single.groupby("visit").cumcount() < single.hits, "yes", "no"))
    fits = [
        li.glmer(f"{HITS} ~ x + (1 | patient)", data, family="binomial"),
        li.glmer("I(hits / trials) ~ x + (1 | patient)", data, family="binomial", weights="trials"),
        li.glmer("y ~ x + (1 | patient)", single.reset_index(drop=True), family="binomial"),
    ]
    for fit in fits[1:]:
        pd.testing.assert_frame_equal(fit.tidy(), fits[0].tidy(), rtol=1e-5)
        assert fit.statistics["icc"] == pytest.approx(fits[0].statistics["icc"], rel=1e-5)
    assert fits[1].log_lik == pytest.approx(fits[0].log_lik, abs=1e-8)
    assert fits[1].statistics["overdispersion"] == pytest.approx(fits[0].statistics["overdispersion"])
    assert fits[2].capability(Overdispersion) is None


@pytest.mark.parametrize("nodes", [None, 7])
def test_a_variance_of_zero_is_exact_and_gives_the_glm(nodes):
    one = grouped(4, n_groups=1, size=30)
    data = pd.concat([one.assign(g=g) for g in range(6)], ignore_index=True)
    fit = li.glmer("y ~ x + (1 | g)", data, family="binomial", quadrature=nodes)
    plain = li.glm("y ~ x", data, family="binomial")
    assert fit.variances["sd"].tolist() == [0]
    assert "singular" in " ".join(fit.notes)
    assert fit.log_lik == pytest.approx(plain.log_lik, abs=1e-9)
    pd.testing.assert_frame_equal(fit.tidy(), plain.tidy(), rtol=1e-5)


def test_counts_without_overdispersion_give_the_poisson_fit():
    data = grouped(5).assign(k=lambda d: np.random.default_rng(5).binomial(6, special.expit(d.g / 15 - 1)))
    with pytest.warns(li.LinealWarning, match="Theta is infinite"):
        fit = li.glmer("k ~ x + (1 | g)", data, family="negative_binomial")
    assert fit.statistics["theta"] == np.inf
    pd.testing.assert_frame_equal(fit.tidy(), li.glmer("k ~ x + (1 | g)", data, family="poisson").tidy(), rtol=1e-4)


def test_a_given_theta_is_no_parameter():
    free = fitted("spread")
    given = li.glmer(free.formula, visits(), family="negative_binomial", theta=free.statistics["theta"])
    assert given.log_lik == pytest.approx(free.log_lik, abs=1e-8)
    assert given.n_parameters == free.n_parameters - 1


def test_separation_is_named_and_spares_the_other_coefficients():
    data = visits().assign(event=lambda d: d.event.where(d.arm != "b", 1))
    with pytest.warns(li.LinealWarning, match="Separation: '?arm"):
        fit = li.glmer("event ~ x + arm + (1 | patient)", data, family="binomial")
    others = li.glmer("event ~ x + arm + (1 | patient)", data[data.arm != "b"], family="binomial")
    table = fit.tidy()
    assert not fit.converged
    assert table["estimate"][2] == np.inf
    pd.testing.assert_frame_equal(table.drop(2).reset_index(drop=True), others.tidy(), rtol=1e-4)


def test_effects_that_nearly_separate_the_outcome_need_quadrature():
    data = grouped(7, n_groups=100, size=4).assign(y=lambda d: (d.g % 5 == 0) | (d.index % 13 == 1))
    with pytest.warns(li.LinealWarning, match="nearly separate.*quadrature=100"):
        rough = li.glmer("y ~ 1 + (1 | g)", data, family="binomial")
    exact = li.glmer("y ~ 1 + (1 | g)", data, family="binomial", quadrature=100)
    assert exact.variances["sd"][0] < rough.variances["sd"][0]
    assert "separate" not in " ".join(exact.notes)


def test_huge_counts_keep_their_digits():
    data = grouped(8)
    data["k"] = np.random.default_rng(8).poisson(1e9 * (1 + data.g / 10) * stats.gamma.rvs(4, size=240, random_state=8))
    counts = li.glmer("k ~ x + (1 | g)", data, family="negative_binomial")
    limit = li.glmer("k ~ x + (1 | g)", data, family="gamma", link="log")
    assert counts.log_lik == pytest.approx(limit.log_lik, abs=1e-6)
    pd.testing.assert_frame_equal(counts.tidy(), limit.tidy(), rtol=1e-4)


def test_errors_survive_huge_counts_that_fit_badly():
    rng = np.random.default_rng(9)
    g = np.repeat(np.arange(20), 6)
    data = pd.DataFrame({"g": g, "k": rng.poisson(1e9 * np.exp(rng.normal(size=20)[g] + rng.normal(0, 0.3, 120)))})
    fit = li.glmer("k ~ 1 + (1 | g)", data, family="poisson")
    log_means = np.log(data.groupby("g")["k"].mean())  # Each group's effect is known exactly.
    assert fit.tidy()["std_error"][0] == pytest.approx(log_means.std(ddof=0) / np.sqrt(20), rel=1e-3)


def test_gamma_groups_may_differ_by_orders_of_magnitude():
    rng = np.random.default_rng(2)
    g = np.repeat(np.arange(30), 8)
    x = rng.normal(size=240)
    data = pd.DataFrame({"g": g, "x": x, "y": rng.gamma(3, np.exp(x + rng.normal(0, 5, 30)[g]))})
    fit = li.glmer("y ~ x + (1 | g)", data, family="gamma", link="log")
    assert fit.coef["x"] == pytest.approx(1, abs=0.1)
    assert fit.statistics["dispersion"] == pytest.approx(1 / 3, abs=0.06)


def test_an_aliased_column_is_left_out():
    fit = li.glmer("event ~ x + I(2 * x) + arm + (1 | patient)", visits(), family="binomial")
    assert np.isnan(fit.coef["I(2 * x)"])
    pd.testing.assert_frame_equal(fit.tidy().dropna().reset_index(drop=True), fitted("binary").tidy(), rtol=1e-5)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("event ~ x", {}, "no random term"),
        ("event ~ x + (1 | patient)", {"family": "multinomial"}, "no multinomial family"),
        ("cost ~ x + (1 | patient)", {"family": "gaussian"}, "li.lmer"),
        ("count ~ x + (1 | patient)", {"family": "quasipoisson"}, "negative_binomial"),
        ("count ~ x + (1 | patient)", {"family": "poisson", "theta": 2}, "theta="),
        ("cost ~ x + (1 | patient)", {"family": "poisson"}, "whole counts"),
        ("event ~ x + (x | patient)", {"quadrature": 5}, "one grouping with one random effect"),
        ("event ~ x + (1 | patient)", {"quadrature": 2.5}, "number of nodes"),
        ("event ~ x + (1 | visit)", {}, "cannot identify"),
        ("cost ~ x + (1 | visit)", {"family": "gamma"}, "cannot identify"),
        ("event ~ rater + (1 | rater)", {}, "cannot identify"),
        ("I(x > 0) ~ x + (1 | patient)", {}, "Separation: '?x"),
        ("I(clinic == 'c1') ~ x + (1 | patient)", {}, "Separation.*within a group of 'patient'"),
        (f"{HITS} ~ x + (x | patient)", {"link": "identity"}, "link='logit'"),
    ],
)
def test_refusals(formula, options, words):
    with pytest.raises(li.LinealError, match=words):
        li.glmer(formula, visits(), **{"family": "binomial", **options})


def test_predictions_on_both_scales_and_in_new_groups():
    fit = fitted("crossed")
    link = fit.predict(scale="link", interval="confidence")
    response = fit.predict(interval="confidence")
    ends = ["estimate", "conf_low", "conf_high"]
    np.testing.assert_allclose(special.expit(link[ends]), response[ends])
    np.testing.assert_allclose(response["estimate"], fit.fitted)
    new = visits()[:3].assign(patient="new", rater="new")
    with pytest.warns(li.LinealWarning, match="new group"):
        unseen = fit.predict(new, scale="link")
    typical = fit.predict(new, scale="link", random=False)
    np.testing.assert_allclose(unseen["estimate"], typical["estimate"])
    assert (unseen["std_error"] > 2 * typical["std_error"]).all()


@pytest.mark.parametrize("name", ["crossed", "shares", "counts", "negbin", "gamma"])
def test_draws_have_the_fitted_means_and_variances(name):
    fit = fitted(name)
    rows = fit.capability(RandomEffects).residuals()
    draws = fit.simulate(100, new_groups=False, seed=1).to_numpy().T
    variances = rows.fit.family.variance(rows.means) * fit.statistics.get("dispersion", 1) / rows.case_weights
    standardised = (draws - rows.means) / np.sqrt(variances)
    assert standardised.mean() == pytest.approx(0, abs=0.02)
    assert standardised.var() == pytest.approx(1, abs=0.05)


def test_overdispersion_is_near_one_in_small_groups_and_is_found():
    rng = np.random.default_rng(6)
    g = np.repeat(np.arange(600), 2)
    data = pd.DataFrame({"g": g, "k": rng.poisson(30 * np.exp(rng.normal(0, 0.7, 600))[g])})
    assert li.glmer("k ~ 1 + (1 | g)", data, family="poisson").statistics["overdispersion"] == pytest.approx(
        1, abs=0.15
    )
    assert fitted("counts").capability(Overdispersion).p_value < 1e-6


@pytest.mark.parametrize("name", ["binary", "spread"])
def test_the_test_of_a_random_term_is_against_the_glm(name):
    fit = fitted(name)
    plain = li.glm(fit.formula.removesuffix(" + (1 | patient)"), visits(), family=MODELS[name][1])
    statistic = 2 * (fit.log_lik - plain.log_lik)
    assert fit.random_tests().tidy()["statistic"][1] == pytest.approx(statistic)
    assert li.anova(plain, fit).tidy()["statistic"][1] == pytest.approx(statistic)


def test_a_gamma_random_term_is_tested_at_the_best_dispersion():
    assert_as_r(fitted("inverse").random_tests().tidy()[1:], "glmer", "gamma without effects", rtol=1e-9)


def test_likelihoods_of_different_kinds_are_not_compared():
    exact = li.glmer("event ~ x + (1 | patient)", visits(), family="binomial", quadrature=9)
    with pytest.raises(li.LinealError, match="different kinds"):
        li.anova(exact, fitted("binary"))


def test_the_parametric_bootstrap_is_near_the_profile():
    fit = fitted("binary")
    drawn = fit.variance_intervals(method="bootstrap", level=0.8, n=100, seed=1)
    pd.testing.assert_frame_equal(drawn, fit.variance_intervals(level=0.8), atol=0.15)


def test_a_fit_survives_pickling_and_gives_ratios():
    fit = pickle.loads(pickle.dumps(fitted("slope")))
    np.testing.assert_allclose(fit.tidy(exponentiate=True)["estimate"], np.exp(fit.coef))
    assert "OR = " in fit.apa("x")
    assert str(fit) == str(fitted("slope"))


def test_a_table_of_wald_tests_is_named_so():
    assert str(li.anova(fitted("binary"))).startswith("Wald tests of the terms, Type III")


def test_overdispersion_has_the_df_that_the_leverages_leave():
    fit = li.glmer("many ~ x + (1 | patient)", visits(), family="poisson", link="identity")
    rows = fit.capability(RandomEffects).residuals()
    x = fit.model_matrix().to_numpy()
    columns = np.hstack([x, pd.get_dummies(rows.codes(0)) * fit.variances["sd"][0]])
    information = columns.T @ (columns / rows.means[:, None])
    penalty = np.diag(np.arange(len(information)) >= x.shape[1])
    trace = np.linalg.solve(information + penalty, information).trace()
    assert fit.capability(Overdispersion).df == pytest.approx(fit.n - trace)


def test_a_note_for_papers_leaves_no_empty_line_under_a_printed_table():
    formula = "cbind(incidence, size - incidence) ~ period + (1 | herd)"
    table = li.table(*(li.glmer(formula, li.dataset("cbpp"), family="binomial", quadrature=n) for n in (1, 5)))
    assert "Model 1:" not in map(str.strip, table.to_text().splitlines())
    assert "Model 1: Fitted by maximum likelihood" in table.to_markdown()

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from oracle import REFERENCE, answers, assert_as_r
from scipy import special

import lineal as li

PLAIN = "rating ~ x + arm + (1 | patient)"
MODELS = {
    "plain": (PLAIN, {}),
    "slope": ("rating ~ x + arm + (x | patient)", {}),
    "crossed": ("rating ~ x + (1 | patient) + (1 | rater)", {"link": "probit"}),
    "nested": ("rating ~ x + (1 | clinic/patient)", {"link": "cloglog", "offset": "days / 20"}),
    "weighted": ("rating ~ x + (1 | patient)", {"weights": "trials"}),
    "quadrature": (PLAIN, {"quadrature": 9}),
    "empty": ("rating ~ 1 + (1 | patient)", {"link": "probit", "quadrature": 5}),
}


@cache
def visits():
    data = pd.read_csv(REFERENCE / "visits.csv")
    return data.assign(
        rating=np.searchsorted([0.2, 0.6, 1, 1.3], data.hits / data.trials + data.event / 2, "right") + 1
    )


def ordinal(formula, data, **options):
    return li.glmer(formula, data, family="ordinal", **options)


@cache
def fitted(name):
    formula, options = MODELS[name]
    return ordinal(formula, visits(), **options)


@pytest.mark.parametrize("name", MODELS)
def test_fits_agree_with_clmm(name):
    fit = fitted(name)
    table = fit.tidy()
    theirs = answers("ordinal_mixed")[f"tidy {name}"]
    assert table["term"].tolist() == theirs["term"]
    np.testing.assert_allclose(table["estimate"], theirs["estimate"], atol=2e-6)
    np.testing.assert_allclose(table["std_error"], theirs["std_error"], rtol=5e-3)  # The next test is finer.
    assert_as_r(fit.glance(), "ordinal_mixed", f"glance {name}", rtol=1e-10)
    assert_as_r({"sd": np.sort(fit.variances["sd"])}, "ordinal_mixed", f"sd {name}", rtol=1e-5)


def test_errors_agree_with_a_finer_hessian():
    assert_as_r(fitted("plain").tidy(), "ordinal_mixed", "fine errors", rtol=1e-5)


def test_effects_tests_and_means_agree_with_r():
    fit = fitted("plain")
    assert_as_r(fit.random_effects, "ordinal_mixed", "modes", rtol=1e-5, atol=1e-6)
    assert_as_r({"estimate": fit.fitted[:6]}, "ordinal_mixed", "fitted", rtol=1e-5)
    assert_as_r(fit.glance(), "ordinal_mixed", "icc", rtol=1e-5)
    assert_as_r(li.anova(fit).tidy(), "ordinal_mixed", "wald", rtol=1e-3)
    assert_as_r(li.anova(fit.update(". ~ . - arm"), fit).tidy()[1:], "ordinal_mixed", "nested fits", rtol=1e-8)
    assert_as_r(fit.random_tests().tidy()[1:], "ordinal_mixed", "without effects", rtol=1e-8)
    pooled = li.glm("rating ~ x + arm", visits(), family="ordinal")
    assert_as_r(li.anova(pooled, fit).tidy()[1:], "ordinal_mixed", "without effects", rtol=1e-8)
    assert_as_r(li.emmeans(fit, "arm").tidy(), "ordinal_mixed", "probabilities", rtol=2e-3)
    pairs = li.emmeans(fit, "arm", scale="link").pairs().tidy()
    assert_as_r(pairs.assign(estimate=-pairs["estimate"]), "ordinal_mixed", "latent pairs", rtol=1e-3)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize(("random", "nodes"), [("(x | clinic) + (1 | rater)", None), ("(1 | clinic)", 3)])
def test_the_gradient_is_exact(link, random, nodes):
    optimum = ordinal(f"rating ~ x + {random}", visits(), link=link, weights="w", quadrature=nodes)._maximum.optimum
    chart = optimum.chart

    def point(coordinates):
        return optimum.objective(*chart.moved(coordinates))

    away = np.random.default_rng(1).uniform(0.01, 0.03, len(chart.gradient(optimum.point)))
    slopes = [(point(away + step).value - point(away - step).value) / 2e-5 for step in 1e-5 * np.eye(len(away))]
    np.testing.assert_allclose(chart.gradient(point(away)), slopes, rtol=1e-5, atol=1e-5)


def test_units_origins_and_direction_change_nothing():
    fit = fitted("slope")
    moved = ordinal(fit.formula, visits().assign(x=visits().x * 1e4 + 1.7e9, rating=-visits().rating))
    np.testing.assert_allclose(moved.tidy()["statistic"][4:], -fit.tidy()["statistic"][4:], rtol=1e-5)
    pd.testing.assert_frame_equal(moved.glance(), fit.glance(), rtol=1e-5)
    for column in ("estimate", "std_error"):
        reversed_order = moved.predict()[column].to_numpy().reshape(-1, 5)[:, ::-1]
        np.testing.assert_allclose(reversed_order.ravel(), fit.predict()[column], rtol=1e-4)


def test_predictions_have_the_errors_of_the_joint_mode():
    """A row's logits are linear in the coefficients and its group's effect, which moves against them."""
    fit = fitted("plain")
    rows = visits().dropna().query("patient == 'p05'")
    x = np.column_stack([rows.x, rows.arm == "b", rows.arm == "c"])
    variance = fit.variances["variance"][0]

    def mode(coef):
        limits = np.concatenate([[-np.inf], coef[:4], [np.inf]])
        effect = 0.0
        for _ in range(30):
            below, above = (special.expit(limits[rows.rating - k] - x @ coef[4:] - effect) for k in (1, 0))
            precision = np.sum(below * (1 - below) + above * (1 - above)) + 1 / variance
            effect += (np.sum(below + above - 1) - effect / variance) / precision
        return effect, 1 / precision

    def chances(coef, shift=0):
        return np.diff(special.expit(coef[:4] - x[0] @ coef[4:] - mode(coef)[0] - shift), prepend=0, append=1)

    coef = fit.coef.to_numpy()
    gradients = np.array([(chances(coef + step) - chances(coef - step)) / 2e-5 for step in 1e-5 * np.eye(7)])
    own = ((chances(coef, 1e-5) - chances(coef, -1e-5)) / 2e-5) ** 2 * mode(coef)[1]
    found = fit.predict(rows[:1], interval="confidence")
    assert found["response"].tolist() == list("12345")
    np.testing.assert_allclose(found["estimate"], chances(coef), rtol=1e-7)
    np.testing.assert_allclose(found["std_error"] ** 2, np.diag(gradients.T @ fit.vcov @ gradients) + own, rtol=1e-5)
    assert (found["conf_low"] > 0).all()


def test_a_new_group_is_a_typical_one_with_wider_errors():
    fit = fitted("plain")
    new = visits()[5:8].assign(patient="new")
    with pytest.warns(li.LinealWarning, match="new group"):
        unseen = fit.predict(new, scale="link")
    typical = fit.predict(new, scale="link", random=False)
    assert typical["response"][:4].tolist() == ["1|2", "2|3", "3|4", "4|5"]
    assert typical["estimate"].isna().sum() == 4
    np.testing.assert_allclose(unseen["estimate"], typical["estimate"])
    np.testing.assert_allclose(unseen["std_error"] ** 2, typical["std_error"] ** 2 + fit.variances["variance"][0])
    means = li.emmeans(fit, "arm", at={"x": 1}).tidy().query("arm == 'b'")
    row = fit.predict({"x": [1], "arm": ["b"]}, random=False)
    np.testing.assert_allclose(row[["estimate", "std_error"]], means[["estimate", "std_error"]])


@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_a_variance_of_zero_gives_the_glm(link):
    data = pd.concat([visits()[10:70].assign(g=g) for g in range(4)], ignore_index=True)
    fit = ordinal("rating ~ x + (1 | g)", data, link=link)
    assert fit.is_singular
    pd.testing.assert_frame_equal(fit.tidy(), li.glm("rating ~ x", data, family="ordinal", link=link).tidy(), rtol=1e-4)


def test_separation_is_named_and_spares_the_other_coefficients():
    data = visits().assign(rating=lambda d: d.rating.where(d.arm != "b", 5))
    with pytest.warns(li.LinealWarning, match="Separation: '?arm"):
        table = ordinal(PLAIN, data).tidy()
    assert table["estimate"][5] == np.inf
    others = ordinal(PLAIN, data[data.arm != "b"]).tidy()
    pd.testing.assert_frame_equal(table.drop(5).reset_index(drop=True), others, rtol=1e-4)


def test_an_aliased_column_and_an_empty_category_are_left_out():
    data = visits().assign(rating=lambda d: pd.Categorical(d.rating, range(7), ordered=True))
    fit = ordinal("rating ~ x + I(2 * x) + arm + (1 | patient)", data)
    assert "No row has rating = 0 or 6" in " ".join(fit.notes)
    pd.testing.assert_frame_equal(fit.tidy().dropna().reset_index(drop=True), fitted("plain").tidy(), rtol=1e-5)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("rater ~ x + (1 | patient)", {}, "no order of its own"),
        ("event ~ x + (1 | patient)", {}, "only two categories"),
        ("rating ~ x", {}, "no random term"),
        ("rating ~ 0 + x + (1 | patient)", {}, "thresholds"),
        (PLAIN, {"link": "log"}, "link"),
        (PLAIN, {"theta": 2}, "theta"),
        ("rating ~ x + (x | patient)", {"quadrature": 5}, "one grouping with one random effect"),
        ("rating ~ x + (1 | cost:days:patient)", {}, "cannot identify"),
        ("rating ~ rater + (1 | rater)", {}, "cannot identify"),
        ("rating ~ x + (1 | rating:clinic)", {}, "never varies within a group"),
        ("rating ~ x + I(rating > 2) + (1 | patient)", {}, "Separation"),
    ],
)
def test_refusals(formula, options, words):
    with pytest.raises(li.LinealError, match=words):
        ordinal(formula, visits(), **options)


def test_draws_have_the_fitted_probabilities():
    fit = pickle.loads(pickle.dumps(fitted("nested")))
    draws = fit.simulate(40, new_groups=False, seed=1)
    assert draws["sim_1"].cat.ordered
    shares = draws.stack().value_counts(normalize=True).sort_index()
    np.testing.assert_allclose(shares, fit.predict().groupby("response")["estimate"].mean(), atol=0.01)


def test_the_parametric_bootstrap_is_near_the_profile():
    fit = fitted("plain")
    drawn = fit.variance_intervals(method="bootstrap", level=0.6, n=20, seed=1)
    pd.testing.assert_frame_equal(drawn, fit.variance_intervals(level=0.6), atol=0.25)


def test_check_finds_an_effect_that_differs_by_threshold():
    assert (li.check(fitted("slope")).by_term["verdict"] == "ok").all()
    data = visits().assign(rating=lambda d: d.rating.mask((d.arm == "b") & (d.rating == 2) & (d.index % 4 > 0), 1))
    assert li.check(ordinal(PLAIN, data)).by_term["verdict"].tolist() == ["ok", "problem"]


def test_without_variance_the_test_of_proportional_odds_is_near_the_glms():
    data = pd.concat([visits().assign(g=g) for g in range(2)], ignore_index=True)
    mixed = li.check(ordinal("rating ~ x + arm + (1 | g)", data)).by_term
    plain = li.check(li.glm("rating ~ x + arm", data, family="ordinal")).by_term
    np.testing.assert_allclose(mixed["statistic"], plain["statistic"], rtol=0.2)  # One has the observed information.


def test_adjusted_probabilities_are_said_to_be_a_typical_group_s():
    sleep = li.dataset("sleepstudy")
    sleep = sleep.assign(speed=(sleep["Reaction"] // 50).clip(4, 7), late=sleep["Days"] > 4)
    fit = li.glmer("speed ~ late + (1 | Subject)", sleep, family="ordinal")
    assert any("typical group" in note for note in li.emmeans(fit, "late").notes)
    assert not any("typical group" in note for note in li.emmeans(fit, "late", scale="link").notes)

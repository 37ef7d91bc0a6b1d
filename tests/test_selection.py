import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from oracle import REFERENCE, assert_as_r, cases

import lineal as li
from lineal.analysis.selection import relative_importance
from lineal.models.core.term_search import Scorer
from lineal.models.glm.search import GeneralisedScorer

FOLDS = np.arange(1, 121) % 4
SEARCHES = {
    "both": lambda d: li.step(li.lm("y ~ (x + z + a + b)^2 + k + many", d)),
    "forward": lambda d: li.step(li.lm("y ~ 1", d), scope="~ (x + z + a + b)^2 + m", direction="forward"),
    "bic": lambda d: li.step(
        li.lm("y ~ x + k + a * e", d, weights="w"), scope={"lower": "~ k", "upper": "~ . + z * a + b"}, criterion="bic"
    ),
    "origin": lambda d: li.step(li.lm("y ~ 0 + e + b + x + k", d), direction="backward"),
    "logistic": lambda d: li.step(li.glm("event ~ x * b + z + a + k", d, family="binomial")),
    "gamma": lambda d: li.step(li.glm("y ~ x + k + a * z + e", d, family="gamma", link="log")),
    "fits": lambda d: li.step(on_cars("mpg ~ 1"), scope={"lower": on_cars("mpg ~ 1"), "upper": on_cars("mpg ~ .")}),
    "columns": lambda d: li.step(li.lm("lang ~ 1", li.dataset("nlschools")), scope="lang ~ ."),
    "pairs": lambda d: li.step(on_cars("mpg ~ wt + hp + qsec"), scope="~ .^2"),
}


def on_cars(formula, **options):
    return li.lm(formula, li.dataset("mtcars"), **options)


@pytest.mark.parametrize("name", SEARCHES)
def test_step_chooses_as_r_does(d, name):
    search = SEARCHES[name](d)
    figures = search.model.glance()
    assert_as_r(
        {"names": search.model.coef.index, "steps": len(search.tidy()), "aic": figures["aic"]},
        "selection",
        f"step {name}",
    )
    assert search.tidy()[search.criterion].iloc[-1] == pytest.approx(figures[search.criterion][0])
    assert "chosen by a search" in repr(search.model)


@pytest.mark.parametrize(
    ("response", "family", "link"),
    [
        ("event", "binomial", "logit"),
        ("flag", "binomial", "cloglog"),
        ("count", "poisson", "log"),
        ("y", "gamma", "log"),
    ],
)
@pytest.mark.filterwarnings("ignore:Separation")
def test_screening_a_glms_neighbours_changes_no_step(d, monkeypatch, response, family, link):
    start = li.glm(f"{response} ~ x + z + a + offset(k / 9)", d.head(60), family=family, link=link, weights="k")
    screened = li.step(start, scope="~ (x + z + a + e)^2").tidy()
    monkeypatch.setattr(GeneralisedScorer, "neighbours", Scorer.neighbours)
    assert len(screened) > 1
    pd.testing.assert_frame_equal(screened, li.step(start, scope="~ (x + z + a + e)^2").tidy(), rtol=1e-8)


def test_a_scope_is_a_fit_or_all_the_other_columns(tmp_path):
    for scope in (on_cars("mpg ~ ."), "mpg ~ .", {"upper": "mpg ~ . - gear"}):
        assert li.step(on_cars("mpg ~ 1"), scope=scope).tidy()["aic"].iloc[-1] == pytest.approx(155.47662851, abs=1e-8)
    li.dataset("mtcars").to_csv(tmp_path / "cars.csv", index=False)
    for source in ("cars.csv", "*.csv"):
        assert li.step(li.lm("mpg ~ 1", tmp_path / source), scope="mpg ~ .").model.formula == "mpg ~ wt + cyl + hp"
    assert "offset" in li.step(on_cars("mpg ~ 1", offset=np.arange(32) / 9), scope="mpg ~ .").model.formula


def test_a_search_may_start_from_either_end_of_its_scope():
    scope = {"lower": on_cars("mpg ~ gear"), "upper": on_cars("mpg ~ .")}
    assert "gear" in li.step(scope["upper"], scope=scope, direction="backward").model.formula
    assert "wt" in li.step(scope["lower"], scope=scope, direction="forward").model.formula


def test_an_empty_dot_is_pointed_out():
    with pytest.warns(li.LinealWarning, match="it has none"):
        search = li.step(on_cars("mpg ~ 1"), scope="~ . + hp")
    assert search.model.formula == "mpg ~ hp"
    assert "it has none" in search.to_html()


@pytest.mark.parametrize(
    ("start", "options", "words"),
    [
        ("mpg ~ 1", {"scope": "~ ."}, "nothing to add.*'mpg ~ .'"),
        ("mpg ~ 1", {"scope": "~ .^2"}, "nothing to add"),
        ("mpg ~ 1", {"scope": {"lower": "~ 1", "upper": ". ~ ."}}, "nothing to add"),
        ("mpg ~ wt", {"scope": "~ ."}, "nothing to add"),
        ("mpg ~ wt", {"direction": "forward"}, "nothing to add"),
        ("mpg ~ wt", {"scope": "~ . + hp", "direction": "backward"}, "never try 'hp'"),
        ("mpg ~ wt + hp", {"scope": "~ wt", "direction": "backward"}, "would change nothing"),
        ("mpg ~ wt", {"scope": "hp ~ ."}, "not for the fit's response"),
        ("mpg ~ wt", {"scope": "~ hp + offset(am)"}, "adds no offset"),
        ("mpg ~ wt", {"scope": {"lower": "~ hp"}}, "starting model lacks"),
        ("mpg ~ wt", {"scope": {"top": "~ hp"}}, "'top' is not known"),
        ("mpg ~ wt", {"scope": ["hp"]}, "cannot use a list"),
    ],
)
def test_a_scope_that_would_be_ignored_is_refused(start, options, words):
    with pytest.raises(li.LinealError, match=words):
        li.step(on_cars(start), **options)


def test_unusable_options_are_refused():
    with pytest.raises(li.LinealError, match="level= would change nothing"):
        li.relative_importance(on_cars("mpg ~ wt + hp"), level=0.9)
    with pytest.raises(li.LinealError, match="whole number"):
        li.best_subsets(on_cars("mpg ~ wt + hp"), max_size=1.5)


@pytest.mark.parametrize("p", cases("selection", "subsets "))
def test_best_subsets_are_leaps(p):
    fit = li.lm("y ~ .", pd.read_csv(REFERENCE / "subsets.csv").iloc[:, : int(p) + 1])
    assert_as_r(li.best_subsets(fit).tidy(), "selection", f"subsets {p}")
    pd.testing.assert_frame_equal(li.best_subsets(fit, max_size=4).tidy(), li.best_subsets(fit).tidy()[:4])


def test_forward_selection_and_its_stopping_rules(d):
    chosen = li.forward_select("y ~ x + z + a + b + k + w", d, stop_at_global_r2=False, permutations=4999, seed=1)
    sequential = li.anova(
        li.lm("y ~ 1", d), *(li.lm("y ~ " + "+".join(chosen.tidy()["term"][:k]), d) for k in (1, 2))
    ).tidy()
    assert chosen.tidy()["statistic"][1] == pytest.approx(sequential["statistic"][2])
    assert chosen.tidy()["p_value"][1] == pytest.approx(sequential["p_value"][2], abs=0.005)
    assert "would pass the full model's" in repr(
        li.forward_select("cbind(y, y2) ~ x + z + a + b + k + w + many", d, alpha=1, seed=1)
    )
    assert "full model is not significant" in repr(li.forward_select("w ~ x + z", d, seed=1))


def test_lmg_is_its_definition_and_sampling_finds_it(d, monkeypatch):
    fit = li.lm("y ~ x + z * a", d, weights="w")
    exact = li.relative_importance(fit, bootstrap=300, seed=1).tidy()
    assert_as_r(exact, "selection", "lmg")
    assert exact["pratt"].sum() == pytest.approx(fit.r_squared)
    assert exact["lmg"].between(exact["conf_low"], exact["conf_high"]).all()
    monkeypatch.setattr(relative_importance, "MOST_EXACT_TERMS", 2)
    sampled = li.relative_importance(fit, seed=1).tidy()
    assert (abs(sampled["lmg"] - exact["lmg"]) < 4 * sampled["sampling_error"]).all()


def test_first_last_and_average_coefficients(d):
    result = li.relative_importance(li.lm("y ~ x + a + z", d))
    r2 = [li.lm(f"y ~ {right}", d).r_squared for right in ("a", "x + z", "x + a + z")]
    np.testing.assert_allclose(result.tidy().loc[1, ["first", "last"]].astype(float), [r2[0], r2[2] - r2[1]])
    slopes = [li.lm(f"y ~ x + {right}", d).coef["x"] for right in ("1", "a", "z", "a + z")]
    np.testing.assert_allclose(result.coefficients.loc["x"], [slopes[0], np.mean(slopes[1:3]), slopes[3]])


def wide(d, alpha):
    x = pd.DataFrame(np.sin(np.outer(np.arange(1, 41), np.arange(1, 401) ** 1.5))).add_prefix("v")
    return li.elastic_net("y ~ .", x.assign(y=3 * x.v4 - 2 * x.v8 + d.z[:40] / 4), alpha=alpha, folds=FOLDS[:40])


RIGHT = "x + z + k + a * b + many"
NETS = {
    "lasso": lambda d: li.lasso(f"y ~ {RIGHT}", d, folds=FOLDS),
    "ridge": lambda d: li.ridge(f"y ~ {RIGHT}", d, folds=FOLDS, weights="w"),
    "net": lambda d: li.elastic_net(f"y ~ {RIGHT}", d, alpha=0.3, folds=FOLDS, unpenalized="x"),
    "binomial": lambda d: li.lasso(f"event ~ {RIGHT}", d, family="binomial", folds=FOLDS),
    "poisson": lambda d: li.elastic_net(f"count ~ {RIGHT} + offset(log(w))", d, family="poisson", folds=FOLDS),
    "wide 1": lambda d: wide(d, 1),
    "wide 0.2": lambda d: wide(d, 0.2),
}


@pytest.mark.parametrize("name", NETS)
def test_penalised_fits_are_glmnets(d, name):
    fit = NETS[name](d)
    assert_as_r({**fit.tidy(), **fit.glance()}, "selection", f"net {name}", rtol=1e-4, atol=1e-5)
    assert_as_r(fit.cv.head(30), "selection", f"curve {name}", rtol=1e-4)
    assert "nan" not in repr(fit)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_no_penalty_is_the_plain_fit(d, family):
    fit = li.elastic_net("count ~ x + a + m", d, family=family, alpha=[0.2, 1], seed=1)
    plain = li.glm("count ~ x + a + m", d, family=family)
    np.testing.assert_allclose(fit.predict(d, lambda_=0)["estimate"], plain.predict(d)["estimate"], rtol=1e-6)
    assert len(fit.plot().axes) == 2


def test_cross_validation_is_refitting(d):
    assert_as_r(li.cross_validate(li.lm("y ~ x * a", d, weights="k + 1"), folds=FOLDS).glance(), "selection", "cv lm")
    logistic = li.glm("event ~ x + a", d, family="binomial", weights="k + 1")
    assert_as_r(li.cross_validate(logistic, folds=FOLDS).glance(), "selection", "cv glm", rtol=1e-6)
    loo = [li.cross_validate(fit("y ~ x + m", d), folds="loo").glance()["mse"][0] for fit in (li.lm, li.glm)]
    assert loo[0] == pytest.approx(loo[1])


def test_groups_stay_together_and_unseen_levels_are_counted(d):
    by_site = li.cross_validate(li.lm("y ~ x", d), folds="site").glance()
    pd.testing.assert_frame_equal(li.cross_validate(li.lm("y ~ x", d, cluster="site"), folds="loo").glance(), by_site)
    d.loc[0, "a"] = "rare"
    with pytest.warns(li.LinealWarning, match="1 row could not be predicted"):
        assert len(li.cross_validate(li.lm("y ~ a", d), li.lm("y ~ x", d), repeats=2, seed=1).tidy()) == 40


def test_bca_is_boots(d):
    result = li.bootstrap(li.lm("count ~ z", d), n=40_000, interval="bca", seed=1)
    assert_as_r(result.tidy()[1:], "selection", "bca", rtol=0.02)  # Both are random.


@pytest.mark.parametrize("options", [{}, {"weights": "w0"}, {"cluster": "site"}, {"method": "residuals"}])
def test_closed_forms_are_refits(d, options):
    method = options.pop("method", None)
    fit = li.lm("y ~ x * b + m + offset(z)", d, **options)
    for name, function in (("coef", lambda f: f.coef), ("r_squared", lambda f: f.r_squared)):
        quick, slow = (li.bootstrap(fit, n=8, statistic=s, method=method, seed=3).replicates for s in (name, function))
        np.testing.assert_allclose(quick, slow, rtol=1e-8)


def test_failed_replicates_are_counted_and_threads_change_nothing(d, monkeypatch):
    d.loc[0, "a"] = "rare"
    results = []
    for threads in "13":
        monkeypatch.setenv("LINEAL_THREADS", threads)
        with pytest.warns(li.LinealWarning, match="could not be fitted"):
            results.append(li.bootstrap(li.lm("y ~ a", d), seed=1))
    assert results[0].glance()["n_failed"][0] == pytest.approx(2000 / np.e, rel=0.1)
    pd.testing.assert_frame_equal(*(result.tidy() for result in results), check_exact=True)


def test_out_of_bag_r_squared_of_noise_is_negative(d):
    assert (
        li.bootstrap(li.lm("w ~ x + z + many", d), statistic="oob_r_squared", n=200, seed=1).tidy()["estimate"][0] < 0
    )


def test_separation_by_an_unpenalised_term_warns(d):
    with pytest.warns(li.LinealWarning, match="Separation"):
        li.ridge("I(z > mean(z)) ~ x + z", d, family="binomial", unpenalized=["z"], folds=None, lambdas=[0.1])


def test_the_chosen_formula_can_be_refitted(d):
    d = d.rename(columns={"z": "my z", "count": "the count"})
    fit = li.lasso("`the count` ~ x + `my z` + a + offset(log(w))", d, family="poisson", folds=FOLDS)
    assert fit.chosen_formula(1e6) == "`the count` ~ offset(log(w))"
    for lambda_ in fit.lambdas[1::5]:
        nonzero = set(fit.tidy(lambda_=lambda_).query("estimate != 0")["term"])
        if nonzero & {"aMid", "atop"}:
            nonzero |= {"aMid", "atop"}
        assert set(li.glm(fit.chosen_formula(lambda_), d, family="poisson").coef.index) == nonzero
    assert f"Chosen formula at λ 1se: {fit.chosen_formula()}" in repr(fit)
    assert li.lasso("y ~ x + a", d, lambdas=1e6, folds=None).chosen_formula() == "y ~ 1"


def test_a_chosen_interaction_keeps_its_lower_order_terms(d):
    d["y"] = d.z * (d.a == "top")
    fit = li.lasso("y ~ k + z * a", d, lambdas=1, folds=None)
    assert fit.tidy().query("estimate != 0")["term"].tolist() == ["(Intercept)", "z:atop"]
    assert fit.chosen_formula() == "y ~ z + a + z:a"
    assert li.lasso("y ~ k + a / z", d, lambdas=1, folds=None).chosen_formula() == "y ~ a + a:z"


@pytest.mark.parametrize(("function", "alpha"), [(li.lasso, 1), (li.ridge, 0)])
def test_lasso_and_ridge_have_every_option_but_alpha(d, function, alpha):
    with pytest.raises(li.LinealError, match="elastic_net"):
        function("y ~ x + z", d, alpha=0.3)
    assert pickle.loads(pickle.dumps(function)) is function
    assert inspect.signature(function).parameters.keys() == inspect.signature(li.elastic_net).parameters.keys()
    options = {"family": "poisson", "lambdas": [1, 0.1], "folds": 3, "unpenalized": "x", "weights": "w", "seed": 2}
    arguments = ("count ~ x + z + a", d)
    expected = li.elastic_net(*arguments, alpha=alpha, contrasts="sum", **options)
    assert repr(function(*arguments, contrasts="sum", **options)) == repr(expected)

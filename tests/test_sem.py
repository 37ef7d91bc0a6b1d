import re

import numpy as np
import pandas as pd
import pytest
from oracle import answers, assert_as_r, cases

import lineal as li
from lineal.display.plots import path_diagram
from lineal.display.plots.path_layout import inside, lay_out

# lavaan's optimiser stops at about this accuracy.
CLOSE = {"rtol": 2e-4, "atol": 2e-5}


@pytest.fixture
def mroz():
    return li.dataset("mroz")


def fitted(name, extra=""):
    model = answers("sem")[f"model {name}"]
    data = li.dataset("bfi")[:500] if model["data"] == ["bfi"] else li.dataset("mroz")
    return li.sem(
        model["text"][0] + extra, data, ordered=model["ordered"][1:], se="robust" if name.startswith("robust") else None
    )


@pytest.mark.parametrize("name", cases("sem", "model "))
def test_models_are_lavaans(name):
    fit = fitted(name)
    table = fit.tidy()
    table.index = table["lhs"] + " " + table["op"] + " " + table["rhs"]
    assert_as_r(table.loc[answers("sem")[f"model {name}"]["key"]], "sem", f"tidy {name}", **CLOSE)
    assert_as_r(fit.glance(), "sem", f"glance {name}", **CLOSE)
    assert "nan" not in repr(fit) + fit.apa()


@pytest.mark.parametrize(
    ("name", "extra"), [("latent", "; A2 ~~ A3"), ("robust", "; hearnw ~ educwm"), ("ordinal", "; A2 ~~ A3; A4 ~~ N3")]
)
def test_nested_models(name, extra):
    assert_as_r(li.anova(fitted(name), fitted(name, extra)).tidy(), "sem", f"anova {name}", **CLOSE)


@pytest.mark.parametrize(
    ("model", "ordered"),
    [
        ("educw ~ educwm; hearnw ~ educw", []),
        ("educw ~ p*educwm + p*educwf", []),
        ("educw ~ educwm; work ~ educw", ["work"]),
    ],
)
def test_a_replicate_is_a_fit_to_the_drawn_rows(mroz, rng, model, ordered):
    counts = rng.multinomial(len(mroz), np.full(len(mroz), 1 / len(mroz)))
    replicate = li.sem(model, mroz, ordered=ordered).estimator.refitted(counts[None].astype(float))[0]
    np.testing.assert_allclose(
        replicate, li.sem(model, mroz.loc[mroz.index.repeat(counts)], ordered=ordered).estimator.theta, rtol=1e-5
    )


def test_bootstrap_errors_are_near_the_robust_ones(mroz):
    model = "educw ~ a*educwm; hearnw ~ b*educw + educwm; ab := a*b"
    errors = [
        li.sem(model, mroz, **options).tidy()["std_error"]
        for options in ({"bootstrap": 4000, "seed": 1}, {"se": "robust"})
    ]
    np.testing.assert_allclose(*errors, rtol=0.05)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("educw ~ educwm\nhearnw ~ educw +* agew", "Line 2 .*Syntax error"),
        ("educw ~ Educwm", "Did you mean 'educwm'"),
        ("educw ~ a*educwm\nab := a*b", "Line 2: no parameter has the label 'b'"),
        ("f =~ educw + educh", "not identified"),
        ("f =~ NA*educw + educh + educwm + educwf", "not identified.*'f ~~ f'"),
        ("f <~ educw + educh", "not supported"),
        ("educw ~ c(a, b)*educwm", "2 values for 1 group"),
        ("group: 1\neducw ~ educwm", "not supported"),
        ("educw ~ a*educwm; a > 1; a < 0", "constraints that conflict"),
        ("educw ~ educwm\nagew", "Line 2 .*no operator"),
        ("work ~ educw", "ordered="),
        ("educw ~ log(agew)", "not a variable's name"),
    ],
)
def test_bad_models_are_named(mroz, model, words):
    with pytest.raises(li.LinealError, match=words):
        li.sem(model, mroz)


def test_improper_solutions_and_models_that_are_not_nested(mroz):
    with pytest.warns(li.LinealWarning, match="'educw' is negative"):
        li.sem("f =~ educw + hearnw + educwm", mroz)
    with pytest.raises(li.LinealError, match="not nested"):
        li.anova(li.sem("educw ~ educwm + 0*agew + 0*wageh", mroz), li.sem("educw ~ 0*educwm + agew + wageh", mroz))


def effects(result):
    return result.tidy().set_index("effect")["estimate"]


def test_parallel_and_serial_effects_are_products_of_least_squares_paths(mroz):
    options = {"x": "educwm", "m": ["educw", "experience"], "y": "hearnw", "covariates": ["agew", "city"], "seed": 1}
    first, second, last = (
        li.lm(f"{left} educwm + agew + city", mroz)
        for left in ("educw ~", "experience ~ educw +", "hearnw ~ educw + experience +")
    )
    parallel, serial = li.mediate(mroz, **options), li.mediate(mroz, serial=True, **options)
    assert effects(serial)["indirect via educw → experience"] == pytest.approx(
        first.coef["educwm"] * second.coef["educw"] * last.coef["experience"]
    )
    total = li.lm("hearnw ~ educwm + agew + city", mroz).coef["educwm"]
    assert [effects(parallel)["total"], effects(serial)["total"]] == pytest.approx([total, total])
    a, b = first.tidy().iloc[1], last.tidy().iloc[1]
    sobel = a.estimate * b.estimate / np.hypot(a.estimate * b.std_error, b.estimate * a.std_error)
    assert parallel.tidy().set_index("effect")["statistic"]["indirect via educw"] == pytest.approx(sobel)


@pytest.mark.parametrize("stage", ["first", "second"])
def test_moderated_mediation(mroz, stage):
    result = li.mediate(
        mroz, x="educwm", m="educw", y="hearnw", moderator="agew", stage=stage, at=[40], interval="monte_carlo", seed=1
    )
    a = li.lm("educw ~ educwm" + " * agew" * (stage == "first"), mroz)
    b = li.lm("hearnw ~ educwm + educw" + " * agew" * (stage == "second"), mroz)
    index = a.coef["educwm:agew"] * b.coef["educw"] if stage == "first" else a.coef["educwm"] * b.coef["educw:agew"]
    assert effects(result)["index of moderated mediation"] == pytest.approx(index)
    assert effects(result)["indirect"] == pytest.approx(a.coef["educwm"] * b.coef["educw"] + 40 * index)
    errors = pd.concat([a.tidy()[1:], b.tidy()[1:]])["std_error"]
    np.testing.assert_allclose(np.sort(result.paths["std_error"]), np.sort(errors), rtol=1e-7)


def test_categorical_predictors_and_binary_outcomes(d, mroz):
    relative = (
        li.mediate(d, x="a", m="y", y="y2", moderator="b", bootstrap=0)
        .tidy()
        .query("effect == 'indirect' and moderator == 'u'")
    )
    expected = li.lm("y ~ a * b", d).coef[["aMid", "atop"]] * li.lm("y2 ~ a + y", d).coef["y"]
    assert (list(relative["contrast"]), list(relative["estimate"])) == (
        ["Mid - low", "top - low"],
        pytest.approx(list(expected)),
    )
    probit = li.mediate(mroz, x="educwm", m="educw", y="work", bootstrap=40, seed=1)
    same = li.sem("educw ~ a*educwm; work ~ b*educw + educwm; ab := a*b", mroz, ordered=["work"])
    assert effects(probit)["indirect"] == pytest.approx(same.tidy()["estimate"].iloc[-1])
    assert "probit" in repr(probit)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5])
@pytest.mark.parametrize(("serial", "covariates"), [(False, False), (False, True), (True, False), (True, True)])
def test_no_arrow_crosses_a_box_and_no_label_covers_another(mroz, monkeypatch, count, serial, covariates):
    layouts = []
    monkeypatch.setattr(path_diagram, "lay_out", lambda *given: layouts.append(lay_out(*given)) or layouts[0])
    mediators = ["educw", "experience", "wageh", "child6", "hoursh"][:count]
    li.mediate(
        mroz, x="educwm", m=mediators, y="hearnw", covariates=["agew", "city"], serial=serial and count > 1, bootstrap=0
    ).plot(covariates=covariates)
    boxes, labels = np.array(list(layouts[0].boxes.values())), np.array(layouts[0].labels)
    assert not inside(np.concatenate(layouts[0].curves), boxes).any()
    everything = np.vstack([boxes, labels])
    assert all(inside(each[None], everything, each[2:]).sum() == 1 for each in everything)


def test_both_stages_may_stand_in_a_list(d):
    short, spelt = (
        li.mediate(d, x="x", m="m", y="y", moderator="z", stage=stage, bootstrap=0).paths
        for stage in (["both", "direct"], ["first", "second", "direct"])
    )
    assert short.equals(spelt)


def totals(result):
    return result.tidy().query("effect == 'total'")


@pytest.mark.parametrize(
    "mediators",
    [
        {"m": "y2"},
        {"m": ["y2", "count"]},
        {"m": ["y2", "count"], "covary": False},
        {"m": ["y2", "count"], "serial": True},
        {"m": ["event", "y2"]},
    ],
)
@pytest.mark.parametrize(("name", "x", "covariates"), [("numeric", "x", ["k", "b"]), ("factor", "a", "k")])
def test_the_total_effect_is_the_regression_without_the_mediators(d, mediators, name, x, covariates):
    result = li.mediate(d, x=x, y="y", covariates=covariates, interval="sobel", **mediators)
    assert_as_r(totals(result), "sem", f"total {name}")
    assert re.search("total effects? ha(s a|ve) least-squares t test", repr(result))


@pytest.mark.parametrize("interval", ["percentile", "monte_carlo"])
def test_draws_leave_the_total_effects_test_alone(d, interval):
    result = li.mediate(d, x="x", m="y2", y="y", covariates=["k", "b"], interval=interval, bootstrap=200, seed=1)
    for column in ("statistic", "p_value"):
        np.testing.assert_allclose(totals(result)[column], answers("sem")["total numeric"][column], rtol=1e-8)


def test_a_moderated_total_is_least_squares_only_if_every_equation_has_the_moderator(d):
    options = {"x": "x", "m": "y2", "y": "y", "covariates": "k", "moderator": "z", "at": [2, 7], "bootstrap": 0}
    assert_as_r(totals(li.mediate(d, stage=["first", "direct"], **options)), "sem", "total moderated")
    for stage in ("first", "second", "direct", ["both", "direct"]):
        assert "Direct effects have least-squares t tests; the others" in repr(li.mediate(d, stage=stage, **options))


def test_a_probit_total_is_the_probit_regressions_slope(d):
    result = li.mediate(d, x="x", m="y2", y="event", covariates="k", bootstrap=0)
    assert_as_r(totals(result), "sem", "total probit", rtol=1e-6)
    assert "least-squares" not in repr(result)


def test_a_robust_fit_reports_its_scaled_indices_as_mlm():
    fit = fitted("robust_factors")
    expected = answers("sem")["glance robust_factors"]
    for text in (repr(fit), fit.apa(), repr(li.table(fit))):
        assert "MLM" in text
        assert "Satorra-Bentler" in text
        assert f"{expected['chisq_scaled'][0]:.2f}" in text
        for index in ("cfi_scaled", "rmsea_scaled"):
            assert f"{expected[index][0]:.3f}".removeprefix("0") in text
    assert "scaled" not in repr(fitted("latent")).lower()


@pytest.mark.parametrize("name", cases("sem", "wald "))
def test_hypotheses_are_lavaans_wald_tests(name):
    case = answers("sem")[f"wald {name}"]
    test = li.hypothesis(fitted(case["model"][0]), case["restrictions"]).tidy()
    np.testing.assert_allclose(test["statistic"], case["statistic"], **CLOSE)
    assert list(test["df"]) == case["df"]


def test_a_bootstrapped_hypothesis_has_the_bootstraps_error(mroz):
    fit = li.sem("educw ~ a*educwm; hearnw ~ b*educw; ab := a*b", mroz, bootstrap=100, seed=1)
    error = li.hypothesis(fit, "ab = 0").estimates["std_error"].item()
    assert error == pytest.approx(fit.tidy()["std_error"].iloc[-1])


@pytest.mark.parametrize("name", ["latent", "robust", "binary"])
@pytest.mark.parametrize(("standardized", "column"), [(False, "estimate"), (True, "std_all")])
def test_a_table_has_lavaans_paths(name, standardized, column):
    keys = answers("sem")[f"model {name}"]["key"]
    expected = {}
    for key, value in zip(keys, answers("sem")[f"tidy {name}"][column], strict=True):
        lhs, op, rhs = key.split(" ")
        if op == ":=":
            expected[lhs] = value
        elif op in ("~", "=~", "~~") and lhs != rhs:
            expected[lhs + op + rhs] = value
    table = li.table(fitted(name), standardized=standardized).tidy().set_index("term")
    np.testing.assert_allclose(table.loc[list(expected), "estimate"], list(expected.values()), **CLOSE)


def test_a_table_sets_a_sem_beside_a_regression(mroz):
    text = repr(li.table(fitted("robust"), li.lm("hearnw ~ educw", mroz)))
    for words in ("hearnw on educw", "(Intercept)", "CFI", "R²", "MLM"):
        assert words in text


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"stage": "second"}, "stage= would change nothing"),
        ({"at": [1]}, "at= would change nothing"),
        ({"moderator": "b", "at": [1]}, "at= would change nothing"),
        ({"moderator": "z", "at": []}, "at= takes"),
        ({"moderator": "z", "at": ["high"]}, "at= takes"),
        ({"moderator": "z", "stage": []}, "names no path"),
        ({"serial": True}, "serial= would change nothing"),
        ({"covary": False}, "covary= would change nothing"),
        ({"m": ["y2", "k"], "serial": True, "covary": False}, "covary= would change nothing"),
        ({"interval": "percentile", "bootstrap": 0}, "needs draws"),
        ({"interval": "monte_carlo", "bootstrap": 0}, "needs draws"),
        ({"interval": "sobel", "bootstrap": 200}, "bootstrap= would change nothing"),
    ],
)
def test_mediate_refuses_options_that_it_would_ignore(d, options, words):
    with pytest.raises(li.LinealError, match=words):
        li.mediate(d, **{"x": "x", "m": "y2", "y": "y", **options})


def test_other_options_that_would_be_ignored_are_refused(d):
    with pytest.raises(li.LinealError, match="covariates= would change nothing"):
        li.mediate(d, x="x", m="y2", y="y", bootstrap=0).plot(covariates=True)
    with pytest.raises(li.LinealError, match="only a predictor"):
        li.sem("y ~ event", d, ordered=["event"])
    with pytest.raises(li.LinealError, match="number of replicates"):
        li.sem("y ~ x", d, se="bootstrap", bootstrap=0)
    with pytest.raises(li.LinealError, match="does not go with bootstrap"):
        li.sem("y ~ x", d, se="robust", bootstrap=100)


def test_warnings_are_in_the_notes(mroz):
    counts = [500, 1, 1, 500]
    twins = pd.DataFrame({"a": np.repeat([0, 0, 1, 1], counts), "b": np.repeat([0, 1, 0, 1], counts)})
    twins["x"] = np.arange(len(twins)) % 7
    for fit in (
        lambda: li.sem("f =~ educw + hearnw + educwm", mroz),
        lambda: li.sem("a ~~ b", twins, ordered=True),
        lambda: li.mediate(twins, x="x", m="a", y="b", bootstrap=0),
    ):
        with pytest.warns(li.LinealWarning) as caught:
            result = fit()
        assert {str(warning.message) for warning in caught} <= set(result.notes)


def test_a_published_seed_keeps_its_interval(mroz):
    effects = li.mediate(mroz, x="educw", m=["experience", "wageh"], y="hearnw", bootstrap=600, seed=3).tidy()
    assert effects.loc[1, ["conf_low", "conf_high"]].tolist() == pytest.approx(
        [-0.00026606372448, 0.05186819696587], rel=1e-9
    )

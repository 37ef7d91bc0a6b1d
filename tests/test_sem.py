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
        model["text"][0] + extra, data, ordered=model["ordered"][1:], se="robust" if name == "robust" else None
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
        ("educw ~ c(a, b)*educwm", "not supported"),
        ("group: 1\neducw ~ educwm", "not supported"),
        ("educw ~ a*educwm; a > 0", "not supported"),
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
    li.mediate(mroz, x="educwm", m=mediators, y="hearnw", covariates=["agew", "city"], serial=serial, bootstrap=0).plot(
        covariates=covariates
    )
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

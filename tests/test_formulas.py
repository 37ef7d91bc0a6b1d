"""These tests check that formulas give R's columns, and that mistakes in them are named."""

import numpy as np
import pandas as pd
import pytest
from oracle import assert_as_r, cases

import lineal as li


@pytest.mark.parametrize("formula", cases("formulas"))
def test_names_coefficients_and_predictions_are_rs(d, formula):
    fit = li.lm(formula, d)
    table = {**fit.tidy(), "predicted": fit.predict(d.iloc[[4, 8, 29]])["estimate"]}
    assert_as_r(table, "formulas", formula)


def test_awkward_names(d):
    renamed = d.rename(columns={"x": "größe.cm", "z": "kid's `score`", "k": "आयु", "w": "pi", "m": 2020})
    fit = li.lm(r"y ~ größe.cm + `kid's \`score\`` + आयु + I(pi) + `2020`", renamed)
    np.testing.assert_allclose(fit.coef, li.lm("y ~ x + z + k + w + m", d).coef)


def test_dot_leaves_out_the_response_and_the_offset_array(d):
    fit = li.lm("log(y) ~ .^2", d[["y", "x", "z"]], offset=d["w"])
    assert list(fit.coef.index) == ["(Intercept)", "x", "z", "x:z"]


def test_text_levels_are_in_dictionary_order():
    levels = ["_x", "10", "9a", "a b", "a-b", "ab", "apple", "Apple", "Banana", "Émile", "fig"]
    data = {"g": levels[::-1] * 2, "y": np.arange(22.0) ** 2}
    assert list(li.lm("y ~ 0 + g", data).coef.index) == [f"g{level}" for level in levels]


def test_integers_do_not_overflow(d):
    wide = d.assign(i=(d.x * 10_000).astype("int32"), j=d.k.astype("int8") * 20)
    floats = wide.astype({"i": float, "j": float})
    formula = "y ~ i * j + I(i^2) + I(j * j)"
    np.testing.assert_allclose(li.lm(formula, wide).coef, li.lm(formula, floats).coef)


def test_a_long_sum_is_not_deep(rng):
    data = pd.DataFrame(rng.normal(size=(1300, 1201))).add_prefix("v")
    assert len(li.lm("v0 ~ " + " + ".join(data.columns[1:]), data).coef) == 1201


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ X", "no column 'X'. Did you mean 'x'"),
        ("y ~ x +* z", r"character 8.*\n  y ~ x \+\* z\n         \^"),
        ("y ~ log(x", "Close the bracket"),
        ("y ~ d$x", "Name the column alone"),
        ("y = x", "has no ~"),
        ("~ x", "no response"),
        ("y ~ __import__('os')", "not a function"),
        ("y ~ np.log(x)", "Did you mean 'log'"),
        ("y ~ x + (1 | site)", "li.lmer"),
        ("y ~ 2 * x", r"I\(2 \* x\)"),
        ("y ~ log(k)", r"'log\(k\)' is infinite"),
        ("y ~ log(a)", "needs numbers"),
        ("y ~ mean(x)", "one value for each row"),
        ("y ~ poly(x, 2, orthogonal = TRUE)", "'orthogonal' is not expected"),
        ("y ~ poly(flag, 2)", "distinct values"),
        ("y ~ relevel(a, 'none')", "'none' is not a level"),
        ("y ~ I(a == c('low', 'top'))", "%in%"),
        ("y ~ I(x > 0)", "only one level"),
        ("y ~ factor(day)", "different level in each"),
        ("y ~ offset(z):x", "offset cannot"),
        ("a ~ x", "must be numeric"),
        ("y ~ I(x + NA)", "No rows are left"),
        ("y ~ factor(x):factor(z)", "too large"),
        ("y ~ " + "(" * 5000 + "x" + ")" * 5000, "nests"),
        ("y ~ " + "x + " * 300_000 + "x", "characters"),
        ("y ~ (" + "+".join(f"v{i}" for i in range(40)) + ")^30", "too many terms"),
        ("y ~ " + "*".join(f"v{i}" for i in range(40)), "too many terms"),
        ("y ~ I(x %in% 1:1e12)", "sequence"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_formulas_are_named(d, formula, words):
    with pytest.raises(li.LinealError, match=words):
        li.lm(formula, d)


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("I(x - mean(x, na.rm = FALSE))", "'na.rm' cannot be FALSE"),
        ("I(x > quantile(x, 0.5, na.rm = F))", "'na.rm' cannot be FALSE"),
        ("ns(x, df = 5, knots = 10)", "'df' has no effect"),
        ("bs(x, df = 6, knots = 10)", "'df' has no effect"),
        ("poly(x, 2, degree = 3, raw = TRUE)", "degree is given twice"),
        ("poly(x, degree = 2, deg = z)", "degree is given twice"),
        ("cut(x, seq(0, 30, by = 10, length.out = 3))", "'by' has no effect"),
        ("cut(x, seq(0, 30, by = -10))", "wrong sign.*by = 10"),
        ("cut(x, 2, labels = c('low', 'high'), dig.lab = 2)", "'dig.lab' has no effect"),
        ("cut(x, 3, labels = FALSE, ordered_result = TRUE)", "'ordered_result' has no effect"),
        ("pmin(x, z, narm = TRUE)", "'narm' is not expected"),
        ("pmax(x, ... = z)", r"'\.\.\.' is not expected"),
        ("interaction(a, b, lex.order = TRUE)", "'lex.order' is not expected"),
        ("factor(flag, levels = c(no = FALSE, yes = TRUE))", "'no' is not expected"),
    ],
)
def test_an_argument_that_would_be_ignored_is_refused(d, term, words):
    with pytest.raises(li.LinealError, match=words):
        li.lm(f"y ~ {term}", d)


@pytest.mark.parametrize(
    ("term", "plain"),
    [
        ("I(x - mean(x, na.rm = TRUE))", "I(x - mean(x))"),
        ("ns(x, df = NULL, knots = 10)", "ns(x, knots = 10)"),
        ("poly(x, deg = 2)", "poly(x, 2)"),
        ("I(k %in% seq(3, 1, by = -2))", "I(k %in% c(1, 3))"),
        ("I(k %in% seq(2, 1))", "I(k %in% c(1, 2))"),
    ],
)
def test_an_argument_that_is_honoured_is_accepted(d, term, plain):
    np.testing.assert_allclose(li.lm(f"y ~ {term}", d).coef, li.lm(f"y ~ {plain}", d).coef)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ x + x^2", r"I\(x\^2\)"),
        ("y ~ cut(x, c(8, 10, 12))", "undefined in"),
        ("y ~ cut(x, c(5, 10, 15))", "undefined in"),
        ("y ~ as.numeric(factor(k))", "numbers the levels"),
        ("y ~ y + x", "also on the right"),
        ("y ~ I(a %in% c('low', 'mid'))", "'mid' is not among"),
    ],
)
def test_doubtful_formulas_warn(d, formula, words):
    with pytest.warns(li.LinealWarning, match=words):
        li.lm(formula, d)

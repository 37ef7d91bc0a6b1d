import pickle

import numpy as np
import pandas as pd
import pytest
from oracle import assert_as_r, cases

import lineal as li

FITS = {
    "plain": ("y ~ x * a + m", {}),
    "weighted": ("y ~ x * a + m", {"weights": "w"}),
    "zero": ("y ~ x * a + m", {"weights": "w0"}),
    "origin": ("y ~ 0 + x + z", {}),
    "offset": ("y ~ x", {"offset": "z"}),
    "aliased": ("y ~ a * e + x", {}),
    "sum": ("y ~ a * b", {"contrasts": {"a": "contr.sum", "b": "helmert"}}),
    "given": ("y ~ a + x", {"contrasts": {"a": {"lin": {"top": 1, "low": -1, "Mid": 0}}}}),
}
ROBUST = "y ~ x * a + many + m"


@pytest.mark.parametrize("name", FITS)
def test_fits_are_rs(d, name):
    formula, options = FITS[name]
    fit = pickle.loads(pickle.dumps(li.lm(formula, d, **options)))
    assert_as_r(fit.tidy(level=0.9), "lm", f"tidy {name}")
    assert_as_r(fit.glance(), "lm", f"glance {name}")
    assert_as_r(fit.predict(d[3:8], interval="prediction"), "lm", f"predict {name}")
    if name != "zero":
        assert_as_r(fit.augment().head(8), "lm", f"augment {name}")


@pytest.mark.parametrize("case", cases("lm", "anova "))
def test_anova_is_rs(d, case):
    fit = li.lm(case[2:], d, weights="w")
    assert_as_r(li.anova(fit, type=int(case[0])).tidy(), "lm", f"anova {case}")


@pytest.mark.parametrize("kind", ["HC0", "HC1", "HC2", "HC3", "cluster"])
def test_robust_errors_are_sandwichs(d, kind):
    options = {"cluster": "site", "vcov": "HC1"} if kind == "cluster" else {"vcov": kind}
    assert_as_r(li.lm(ROBUST, d, weights="w", **options).tidy(), "lm", f"robust {kind}")


def test_later_tests_honour_robust_errors(d):
    fit = li.lm(ROBUST, d, weights="w", vcov="HC3")
    assert_as_r(li.anova(fit, type=2).tidy(), "lm", "robust anova")
    assert_as_r(li.anova(fit.update(". ~ . - x:a - many"), fit).tidy(), "lm", "robust compare")
    assert_as_r(fit.glance(), "lm", "robust glance")
    last = [li.anova(fit, type=kind).tidy()["statistic"].iloc[-1] for kind in (1, 2, 3)]
    np.testing.assert_allclose(last, last[0])


def test_too_few_clusters_give_no_test(d):
    fit = li.lm("y ~ site", d, cluster="I(k %% 20 + 20 * flag)")
    with pytest.warns(li.LinealWarning, match="singular"):
        assert np.isnan(li.anova(fit).tidy()["p_value"][0])


def test_nested_models_are_rs(d):
    fits = [li.lm(f"y ~ {right}", d) for right in ("offset(x)", "x", "poly(x, 3) * b", "poly(x, 2)")]
    assert_as_r(li.anova(*fits).tidy(), "lm", "compare")


@pytest.mark.parametrize(
    ("other", "options", "words"),
    [
        ("y ~ x + m", {}, "120 for .* 116 for"),
        ("y ~ z + k", {}, "not nested: 'x'"),
        ("y ~ x + k + offset(z)", {}, "not nested: 'the offset'"),
        ("log(y) ~ x + z", {}, "different responses"),
        ("y ~ x + z", {"weights": "w"}, "different weights"),
    ],
)
def test_models_that_cannot_be_compared(d, other, options, words):
    with pytest.raises(li.LinealError, match=words):
        li.anova(li.lm("y ~ x", d), li.lm(other, d, **options))


def test_type_three_ignores_the_reference_level_and_refuses_an_empty_cell(d):
    tables = [li.anova(li.lm(f"y ~ {a} * b", d), type=3).tidy() for a in ("a", "relevel(a, 'top')")]
    np.testing.assert_allclose(tables[0]["sumsq"], tables[1]["sumsq"])
    with pytest.raises(li.LinealError, match="'a:e' has aliased"):
        li.anova(li.lm("y ~ a * e", d), type=3)


def test_prediction_keeps_the_index_and_marks_what_is_unknown(d):
    fit = li.lm("y ~ a * e + x", d)
    new = pd.DataFrame({"a": ["low", "low", None], "e": ["p", "z", "p"], "x": 10}, index=["i", "j", "j"])
    with pytest.warns(li.LinealWarning, match="1 prediction cannot be estimated"):
        predicted = fit.predict(new)
    assert predicted["estimate"].isna().tolist() == [False, True, True]
    assert predicted.index.equals(new.index)
    with pytest.raises(li.LinealError, match="level 'quux'"):
        fit.predict(new.assign(a="quux"))


def test_model_matrix_gives_the_fitted_values(d):
    fit = li.lm("y ~ many * poly(x, 2) + m", d)
    pd.testing.assert_series_equal(fit.model_matrix() @ fit.coef, fit.fitted, check_names=False)


def test_printout_tells_what_was_done(d):
    text = repr(li.lm("I(y + 1000 * x) ~ x + I(2 * x) + m", d, weights="w0", cluster="site"))
    for words in ("4 of 120 rows dropped", "m: 4", "3 rows of zero weight", "15 clusters", "'I(2 * x)'", "<2e-16"):
        assert words in text


def test_labels_stay_text_in_a_notebook(d):
    assert "<script>" not in li.lm("y ~ `<script>`", d.rename(columns={"x": "<script>"}))._repr_html_()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": "m"}, "negative"),
        ({"weights": [1, 2]}, "2 values for 120 rows"),
        ({"weights": "0 * w"}, "All weights are zero"),
        ({"vcov": "HC9"}, "HC3"),
        ({"vcov": "HC3", "cluster": "site"}, "cannot be combined"),
        ({"cluster": "x > 0"}, "one group"),
        ({"contrasts": {"aa": "sum"}}, "Did you mean 'a'"),
        ({"contrasts": {"a": [[1], [2]]}}, "2 rows"),
        ({"contrasts": {"a": [1, 1, 1]}}, "independent"),
    ],
)
def test_bad_options_are_named(d, options, words):
    with pytest.raises(li.LinealError, match=words):
        li.lm("y ~ x + a", d, **options)

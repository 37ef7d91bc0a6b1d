"""An answer does not depend on row order, units, the reference level, or how repeated rows are written."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import lineal as li

RIGHT = "x * z + g"
STRUCTURE = "f =~ y + v1 + v2 + v3; f ~ a*z + x; z ~ b*x; ab := a*b"


@pytest.fixture(params=[1, 2, 3])
def data(request):
    rng, n = np.random.default_rng(request.param), 90
    x, g = rng.normal(size=n), rng.choice(["a", "b", "c"], n, p=[0.5, 0.3, 0.2])
    z = 0.4 * x + rng.uniform(1, 4, n)
    signal = 0.6 * x + 0.3 * (z - 2) + 0.5 * (g == "b") + 0.5 * rng.normal(size=n)
    items = {name: signal + rng.normal(size=n) * z / 5 for name in ("y", "v1", "v2", "v3")}
    counts = {"event": rng.binomial(1, expit(signal)), "count": rng.poisson(np.exp(1 + signal / 2))}
    table = pd.DataFrame({"x": x, "z": z, "g": g, **items, **counts})
    table.loc[rng.choice(n, 4), "x"] = np.nan
    return table.assign(w=rng.integers(0, 4, n), fold=np.arange(n) % 3, site=rng.integers(0, 15, n))


def lm(data, **options):
    return li.lm(f"y ~ {RIGHT}", data, **options)


def logistic(data, **options):
    return li.glm(f"event ~ {RIGHT}", data, family="binomial", **options)


def poisson(data, **options):
    return li.glm(f"count ~ {RIGHT}", data, family="poisson", **options)


def gls(data):
    return li.gls(f"y ~ {RIGHT}", data, variance=li.var_power("z"))


def net(data, **options):
    return li.elastic_net(f"y ~ {RIGHT}", data, alpha=1, folds="fold", **options)


def logistic_net(data, **options):
    return li.elastic_net(f"event ~ {RIGHT}", data, family="binomial", lambdas=[0.1, 0.02], folds="fold", **options)


FITS = {
    "lm": lm,
    "weighted": lambda data: lm(data, weights="w"),
    "robust": lambda data: lm(data, vcov="HC3"),
    "clustered": lambda data: lm(data, cluster="site"),
    "logistic": logistic,
    "poisson": poisson,
    "gls": gls,
}
every_fit = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)


def assert_same(first, second, columns=None):
    first, second = (table[columns] if columns else table for table in (first, second))
    pd.testing.assert_frame_equal(first, second, rtol=1e-6, atol=1e-9)


def analyses(fit):
    """Those that no reference level affects."""
    return {
        "type 2": li.anova(fit, type=2).tidy(),
        "type 3": li.anova(fit, type=3).tidy(),
        "means": li.emmeans(fit, "g").tidy().astype({"g": str}).sort_values("g", ignore_index=True),
        "slopes": li.simple_slopes(fit, "x", by="z").tidy(),
    }


def shuffled(data):
    return data.sample(frac=1, random_state=0)


def in_other_units(data):
    return data.assign(x=data["x"] * 1e-6, z=data["z"] * 1e3, y=data["y"] * 1e5)


def relevelled(data):
    return data.assign(g=pd.Categorical(data["g"], ["c", "a", "b"]))


def repeated(data):
    return data.loc[data.index.repeat(data["w"])]


@every_fit
def test_row_order(data, fit):
    first, second = fit(data), fit(shuffled(data))
    assert_same(first.tidy(), second.tidy())
    assert_same(first.glance(), second.glance())
    assert_same(first.predict(), second.predict().sort_index())
    for pair in zip(analyses(first).values(), analyses(second).values(), strict=True):
        assert_same(*pair)


@every_fit
def test_units(data, fit):
    first, second = fit(data), fit(in_other_units(data))
    assert_same(first.tidy(), second.tidy(), ["statistic", "p_value"])
    y_unit = 1e5 if first.formula.startswith("y") else 1
    assert second.coef["x:z"] == pytest.approx(first.coef["x:z"] * y_unit * 1e3, rel=1e-6)
    before, after = analyses(first), analyses(second)
    for name in ("type 2", "type 3", "slopes"):
        assert_same(before[name], after[name], ["statistic", "p_value"])
    assert_same(before["means"][["estimate", "std_error"]] * y_unit, after["means"], ["estimate", "std_error"])


@every_fit
def test_reference_level(data, fit):
    first, second = fit(data), fit(relevelled(data))
    assert "ga" in second.coef
    assert_same(first.predict(), second.predict())
    for pair in zip(analyses(first).values(), analyses(second).values(), strict=True):
        assert_same(*pair)


@pytest.mark.parametrize("fit", [logistic, poisson])
def test_counts_as_weights_are_repeated_rows(data, fit):
    first, second = fit(data, weights="w"), fit(repeated(data))
    assert_same(first.tidy(), second.tidy())
    assert_same(first.glance(), second.glance(), ["deviance", "null_deviance", "aic"])
    assert_same(li.anova(first, type=2).tidy(), li.anova(second, type=2).tidy())


def test_least_squares_weights_give_the_estimates_of_repeated_rows(data):
    """Only the estimates: as in R, these weights are precisions, and add no degrees of freedom."""
    first, second = lm(data, weights="w"), lm(repeated(data))
    for analysis, column in (
        (lambda fit: fit, "estimate"),
        (lambda fit: li.anova(fit, type=3), "sumsq"),
        (lambda fit: li.emmeans(fit, "g", at={"x": 1, "z": 2}), "estimate"),
        (lambda fit: li.simple_slopes(fit, "x", by="z", at=[1, 3]), "estimate"),
        (li.relative_importance, "lmg"),
    ):
        assert_same(analysis(first).tidy(), analysis(second).tidy(), [column])


@pytest.mark.parametrize("change", [shuffled, in_other_units, relevelled])
def test_relative_importance(data, change):
    assert_same(li.relative_importance(lm(data)).tidy(), li.relative_importance(lm(change(data))).tidy())


@pytest.mark.parametrize("fit", [net, logistic_net])
def test_elastic_net_row_order_and_weights(data, fit):
    for first, second in ((fit(data), fit(shuffled(data))), (fit(data, weights="w"), fit(repeated(data)))):
        assert_same(first.path, second.path)
        assert_same(first.cv, second.cv)


def test_lasso_units(data):
    first, second = net(data), net(in_other_units(data))
    assert second.lambda_min == pytest.approx(first.lambda_min * 1e5)
    assert_same(first.predict(lambda_="min") * 1e5, second.predict(lambda_="min"))


@pytest.mark.parametrize("se", ["standard", "robust"])
def test_sem_row_order_and_units(data, se):
    first, reordered, rescaled = (
        li.sem(STRUCTURE, each, se=se) for each in (data, shuffled(data), in_other_units(data))
    )
    assert_same(first.tidy(), reordered.tidy())
    assert_same(first.tidy(), rescaled.tidy(), ["statistic", "std_all"])
    assert_same(first.glance(), rescaled.glance(), ["chisq", "cfi", "rmsea", "srmr"])

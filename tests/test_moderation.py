import numpy as np
import pytest
from oracle import assert_as_r

import lineal as li

THREE, LOGISTIC = "y ~ x * z * b + a", "event ~ x * z + b"
RESULTS = {
    "three-way": lambda d: li.simple_slopes(li.lm(THREE, d), "x", by=["z", "b"]),
    "percentiles": lambda d: li.simple_slopes(li.lm(THREE, d), "x", by="z", percentiles=[16, 50, 84]),
    "logistic": lambda d: li.simple_slopes(li.glm(LOGISTIC, d, family="binomial"), "x", by="z", at=[2, 7]),
    "robust": lambda d: li.simple_slopes(li.lm("y ~ a * z + x", d, vcov="HC3"), "z", by="a"),
    "differences": lambda d: li.simple_slopes(li.lm("y ~ a * z + x", d), "z", by="a").differences(),
    "groups": lambda d: li.simple_slopes(li.lm("y ~ a * z + x", d), "a", by="z"),
    "wrapped": lambda d: li.simple_slopes(li.lm("y ~ log(x) * scale(z)", d), "x", by="z", at=[3, 4]),
    "rate": lambda d: li.simple_slopes(li.lm("y ~ poly(x, 3)", d), "x", by="x"),
    "gls": lambda d: li.simple_slopes(li.gls("y ~ x * z", d, variance=li.var_exp("z")), "x", by="z", at=2),
    "effects": lambda d: li.effects(li.lm(THREE, d), "x", by="z", at={"x": [5, 15]}),
    "effects logistic": lambda d: li.effects(li.glm(LOGISTIC, d, family="binomial"), "x", by="b", at={"x": [5, 15]}),
    "jn": lambda d: li.johnson_neyman(li.lm("y ~ top * z + x", d.assign(top=d.a == "top")), "top", by="z"),
    "jn robust": lambda d: li.johnson_neyman(
        li.lm("y ~ top * z + x", d.assign(top=1 * (d.a == "top")), vcov="HC3"), "top", by="z"
    ),
    "jn fdr": lambda d: li.johnson_neyman(
        li.lm("y ~ top * z + x", d.assign(top=d.a == "top")), "top", by="z", adjust="fdr"
    ),
    "jn logistic": lambda d: li.johnson_neyman(li.glm(LOGISTIC, d, family="binomial"), "x", by="z"),
    "turns": lambda d: li.turning_points(li.lm("sin(z) + m / 5 ~ poly(z, 3)", d), "z"),
}


@pytest.mark.parametrize("name", RESULTS)
def test_results_are_rs(d, name):
    result = RESULTS[name](d)
    assert_as_r(result.tidy(), "moderation", name, rtol=1e-5, atol=1e-6)
    assert "nan" not in repr(result) + result.apa()
    assert result.plot().axes


@pytest.mark.parametrize("moderator", ["z", "log(z)", "poly(z, 2)", "ns(z, 3)"])
def test_at_a_bound_the_effect_is_just_significant(d, moderator):
    fit = li.lm(f"y ~ a * {moderator} + x", d, cluster="site")
    result = li.johnson_neyman(fit, "a", by="z")
    bounds = result.tidy().query("contrast == 'top - low' and in_range")
    slopes = li.simple_slopes(fit, "a", by="z", at=bounds["bound"]).tidy().query("contrast == 'top - low'")
    np.testing.assert_allclose(slopes["p_value"], 0.05, rtol=1e-6)
    np.testing.assert_allclose(result.regions.groupby("contrast")["share"].sum(), 1)


def test_no_bound_and_points_outside_the_data_are_said_plainly(d):
    result = li.johnson_neyman(li.lm("y ~ m * w", d), "m", by="w")
    assert result.tidy().empty
    assert "not significant anywhere" in result.apa()
    assert "There is no bound" in result.apa()
    assert "outside the data" in li.turning_points(li.lm("I(x^2 + m) ~ x + I(x^2)", d.query("x > 6")), "x").apa()
    assert "no turning point" in repr(li.turning_points(li.lm("y ~ log(x)", d), "x"))


def test_turning_points_of_other_curves_and_by_group(d):
    d["peak"] = -((np.log(d.z) - 1 - (d.b == "v") / 2) ** 2) + d.m / 1000
    turns = li.turning_points(li.lm("peak ~ b * poly(log(z), 2)", d), "z", by="b").tidy()
    assert list(turns["kind"]) == ["maximum"] * 2
    np.testing.assert_allclose(turns["estimate"], np.exp([1, 1.5]), rtol=2e-3)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda fit: li.simple_slopes(fit, "x", by="a"), "'a' does not interact with 'x'"),
        (lambda fit: li.johnson_neyman(fit, "x", by="b"), "simple_slopes"),
        (lambda fit: li.turning_points(fit, "x"), "'x' has no curve"),
        (lambda fit: li.effects(fit, "X"), "Did you mean 'x'"),
        (lambda fit: li.effects(fit, "x", at={"a": "mid"}), "Did you mean 'Mid'"),
    ],
)
def test_bad_requests_are_named(d, call, words):
    with pytest.raises(li.LinealError, match=words):
        call(li.lm(THREE, d))

import numpy as np
import pandas as pd
import pytest

import lineal as li


def simulated(seed, n):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "z", "e"]).assign(g=rng.choice(list("abc"), n))
    return data.assign(y=data.x + data.z / 2 + data.e), rng


def verdicts(fit):
    return dict(li.check(fit).tidy()[["check", "verdict"]].to_numpy())


FAULTS = {
    "linearity": lambda d, rng: d.assign(y=d.y + d.z**2 / 2),
    "constant variance": lambda d, rng: d.assign(y=d.x + d.e * np.exp(d.x / 2)),
    "normality": lambda d, rng: d.assign(y=d.x + np.exp(d.e)),
    "independence": lambda d, rng: d.assign(y=d.x + d.e.ewm(alpha=0.3).mean()),
    "collinearity": lambda d, rng: d.assign(z=d.x + d.z / 10),
    "influential rows": lambda d, rng: d.assign(x=d.x.mask(d.index == 7, 12)),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("seed", [1, 2])
def test_each_fault_is_found(fault, seed):
    assert verdicts(li.lm("y ~ x + z + g", FAULTS[fault](*simulated(seed, 300))))[fault] == "problem"


@pytest.mark.parametrize("n", [25, 300])
def test_clean_data_seldom_fails(n):
    found = [set(verdicts(li.lm("y ~ x * z + g", simulated(seed, n)[0])).values()) for seed in range(30)]
    assert sum("problem" in each for each in found) <= 5
    assert sum(each == {"ok"} for each in found) >= 20


def test_slight_departures_pass_however_significant():
    d, _ = simulated(3, 200_000)
    d["y"] = d.x + d.z**2 / 25 + (d.e + d.e**2 / 30 + d.e.shift(fill_value=0) / 30) * (1 + d.x / 30)
    table = li.check(li.lm("y ~ x + z", d)).tidy()
    assert (table["p_value"][:4] < 0.01).all()
    assert set(table["verdict"]) == {"ok"}


def test_anscombes_quartet():
    found = [verdicts(li.lm(f"y{i} ~ x{i}", li.dataset("anscombe"))) for i in range(1, 5)]
    assert set(found[0].values()) == {"ok"}
    assert [found[1]["linearity"], found[2]["influential rows"], found[3]["influential rows"]] == ["problem"] * 3


def test_the_remedies_mend_their_faults():
    bent = li.lm("y ~ x + z", FAULTS["linearity"](*simulated(1, 300)))
    formula = li.check(bent).tidy()["remedy"][0].split('"')[1]
    assert verdicts(bent.update(formula))["linearity"] == "ok"
    fanned = FAULTS["constant variance"](*simulated(1, 300))
    for fit in (li.lm("y ~ x", fanned, vcov="HC3"), li.gls("y ~ x", fanned, variance=li.var_exp("x"))):
        assert verdicts(fit)["constant variance"] == "ok"


def test_generalised_models():
    d, rng = simulated(4, 1500)
    d = d.assign(k=rng.poisson(np.exp(d.x / 2)), over=rng.poisson(np.exp(1 + d.x / 2 + d.e)))
    d = d.assign(fine=rng.logistic(size=1500) < d.x, bent=rng.logistic(size=1500) < d.x + d.x**2 - 1)
    assert li.check(li.glm("k ~ x + g", d, family="poisson")).passed
    assert li.check(li.glm("fine ~ x + z", d, family="binomial")).passed
    assert verdicts(li.glm("over ~ x", d, family="poisson"))["overdispersion"] == "problem"
    bent = verdicts(li.glm("bent ~ x", d, family="binomial"))
    assert (bent["linearity"], bent["binned residuals"]) == ("problem", "problem")


@pytest.mark.parametrize("which", [None, "all", [1, "qq"], "added_variable", "component_residual", "curve"])
def test_every_panel_draws(d, which):
    for fit in (li.lm("y ~ poly(x, 2) + a + m", d, weights="w0"), li.glm("event ~ x + a", d, family="binomial")):
        assert all(axes.has_data() for axes in fit.plot(which).axes)


def test_the_checks_plot_names_each_verdict(d):
    checks = li.check(li.glm("count ~ z + a", d, family="poisson"))
    assert "Overdispersion: problem" in [axes.get_title("left") for axes in checks.plot().axes]

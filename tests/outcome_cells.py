"""The checks in test_crossing.py that take another form for an ordinal mixed model, or for one with a zero part."""

import numpy as np
import pandas as pd
import pytest

import lineal as li

MIXED = "glmer, ordinal"
INFLATED = "glm, zero-inflated"


def check_standardize(fit, make, d):
    position = fit.tidy()["term"].tolist().index("x:z")
    found = li.standardize(fit).coef
    assert found.iloc[position] == pytest.approx(fit.coef.iloc[position] * d["x"].std() * d["z"].std(), rel=1e-5)
    if "zero_x" in found:
        assert found["zero_x"] == pytest.approx(fit.coef["zero_x"] * d["x"].std())


def check_check(fit, make, d):
    bend = (d["x"] - 10) ** 2
    counts = np.random.default_rng(1).poisson(np.exp(3 - np.minimum(bend, 20) / 8))
    bent = d.assign(y=d["y"] + bend / 2 - 3, count=counts)
    assert li.check(fit).tidy().set_index("check")["verdict"]["linearity"] != "problem"
    assert li.check(make(bent)).tidy().set_index("check")["verdict"]["linearity"] == "problem"


def check_held_out_groups(fit, make, d):
    folds = d["y2"].round().rank(method="dense") % 3
    held_out = pd.concat([make(d[folds != k]).predict(d[folds == k], random=False) for k in range(3)])
    found = li.cross_validate(fit, folds=folds).predictions
    np.testing.assert_allclose(found.to_numpy().ravel(), held_out.sort_index(kind="stable")["estimate"], rtol=1e-5)


def check_power(fit, make, d):
    """An effect of two standard errors is found about half of the time."""
    found = li.power(fit, "x:z", effect=2 * fit.tidy()["std_error"].iloc[-1], simulations=20, seed=1)
    assert found.tidy()["power"].item() == pytest.approx(0.5, abs=0.3)


def check_report(fit, make, d):
    assert li.anova(fit).apa("count: x:z") in " ".join(li.report(fit).to_text().split())


_SHARED = {"standardize": check_standardize, "check": check_check}
BY_DEFINITION = {
    MIXED: {**_SHARED, "cross_validate": check_held_out_groups, "power": check_power},
    INFLATED: {**_SHARED, "report": check_report},
}

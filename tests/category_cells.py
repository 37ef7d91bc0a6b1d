"""The checks in test_crossing.py that take another form where the response is one of several categories."""

import numpy as np
import pandas as pd
import pytest

import lineal as li

RATING = "cut(y, c(-Inf, 9, 12, 15, Inf), right = FALSE, ordered_result = TRUE)"
CHOICE = "cut(y2, c(-Inf, 4.3, 5.7, Inf))"


def check_standardize(fit, make, d):
    found = li.standardize(fit).tidy()
    assert found["estimate"].iloc[-1] == pytest.approx(fit.coef.iloc[-1] * d["x"].std() * d["z"].std())


def check_check(fit, make, d):
    bend = (d["x"] - 10) ** 2
    noise = np.random.default_rng(1).logistic(size=len(d))
    bent = d.assign(y=d["y"] + bend / 2 - 3, y2=3.5 + bend / 4 + noise / 2)
    assert li.check(fit).tidy().set_index("check")["verdict"]["linearity"] != "problem"
    assert li.check(make(bent)).tidy().set_index("check")["verdict"]["linearity"] == "problem"


def check_bootstrap(fit, make, d):
    refits = []
    found = li.bootstrap(fit, n=3, seed=1, statistic=lambda each: refits.append(each.augment()) or each.coef)
    np.testing.assert_allclose(found.replicates, [make(rows).coef for rows in refits[1:]], rtol=1e-6)


def check_cross_validate(fit, make, d):
    folds = d.index % 3
    expected = pd.concat([make(d[folds != k]).predict(d[folds == k]) for k in range(3)]).sort_index(kind="stable")
    found = li.cross_validate(fit, folds=folds).predictions
    np.testing.assert_allclose(found.to_numpy().ravel(), expected["estimate"], rtol=1e-6)


BY_DEFINITION = {name.removeprefix("check_"): each for name, each in globals().items() if name.startswith("check_")}

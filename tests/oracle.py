"""R's answers, as written by reference/make.R, and comparison with them."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import lineal as li

REFERENCE = Path(__file__).parent / "reference"
_SPECIAL = {"NA": np.nan, "NaN": np.nan, "Inf": np.inf, "-Inf": -np.inf}


@cache
def answers(area):
    return json.loads((REFERENCE / f"{area}.json").read_text("utf-8"))


def cases(area, prefix=""):
    """The names that begin with the prefix, without it."""
    return [name.removeprefix(prefix) for name in answers(area) if name.startswith(prefix)]


def survey():
    return pd.read_csv(REFERENCE / "survey.csv", parse_dates=["day"])


@cache
def imputations():
    """R's mice's imputations of some of the survey's columns, in its long form."""
    return pd.read_csv(REFERENCE / "pooled_imputations.csv")


def with_imputations(d):
    """The survey, with its x and a as mice imputed them."""
    copies = [copy for _, copy in imputations().groupby(".imp")]
    tables = [d.assign(x=copy["x"].to_numpy(), a=copy["a"].to_numpy(), copy=i) for i, copy in enumerate(copies)]
    return li.imputed(pd.concat(tables), by="copy")


def assert_as_r(table, area, name, rtol=1e-8, atol=1e-11):
    """Every column that R's answer has must be in the table, and agree."""
    for column, values in answers(area)[name].items():
        got = np.asarray(table[column])
        if any(isinstance(value, str) and value not in _SPECIAL for value in values):
            assert [str(value) for value in got] == values, column
        else:
            want = [_SPECIAL.get(value, value) for value in values]
            tolerance = {"rtol": rtol * 100, "atol": 1e-15} if column == "p_value" else {"rtol": rtol, "atol": atol}
            np.testing.assert_allclose(got.astype(float).ravel(), want, err_msg=column, **tolerance)

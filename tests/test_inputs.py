import decimal
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import lineal as li
from lineal.data.datasets import catalogue

FORMULA = "y ~ x * a + flag + m + day + k"
FORMS = {
    "nullable": lambda d: d.convert_dtypes(),
    "arrow-backed": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "object": lambda d: d.astype(object),
    "dates": lambda d: d.assign(day=d.day.dt.date),
    "decimal": lambda d: d.assign(x=[decimal.Decimal(str(x)) for x in d.x]),
    "categorical": lambda d: d.assign(a=pd.Categorical(d.a, ["unused", "low", "Mid", "top"])),
    "arrow": pa.Table.from_pandas,
    "arrow dates": lambda d: pa.Table.from_pandas(d.assign(day=d.day.dt.date)).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_pandas,
    "polars categorical": lambda d: pl.from_pandas(d).cast({"a": pl.Categorical, "day": pl.Date}),
    "dict": lambda d: d.to_dict("list"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_table_gives_the_same_fit(d, form):
    pd.testing.assert_frame_equal(li.lm(FORMULA, FORMS[form](d)).tidy(), li.lm(FORMULA, d).tidy())


def test_a_polars_enum_keeps_its_order_and_is_not_an_ordered_factor(d):
    data = pl.from_pandas(d).cast({"a": pl.Enum(["top", "low", "Mid"])})
    assert list(li.lm("y ~ a", data).coef.index) == ["(Intercept)", "alow", "aMid"]


def test_times_keep_their_unit_in_prediction(d):
    fit = li.lm("y ~ day", d.assign(day=d.day + pd.to_timedelta(d.k, "h")))
    midnight = d[d.k == 0].head(2)
    np.testing.assert_allclose(fit.predict(midnight)["estimate"], fit.fitted[midnight.index])
    assert "seconds" in repr(fit)


def test_a_fit_ignores_later_changes_to_its_inputs(d):
    weights, columns = d.w.copy(), {"y": d.y.to_numpy().copy(), "x": d.x.to_numpy().copy()}
    expected = li.lm("y ~ x", d, weights="w").augment()["std_resid"]
    fits = [li.lm("y ~ x", d, weights=weights), li.lm("y ~ x", columns, weights=weights)]
    d.loc[:, "x"] = weights[:] = columns["x"][:] = 1.0
    for fit in fits:
        np.testing.assert_allclose(fit.augment()["std_resid"], expected)


def test_a_series_of_weights_is_matched_by_index(d):
    np.testing.assert_allclose(li.lm("y ~ x", d, weights=d.w[::-1]).coef, li.lm("y ~ x", d, weights="w").coef)
    with pytest.raises(li.LinealError, match="index"):
        li.lm("y ~ x", d[5:], weights=d.w[5:].reset_index(drop=True))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda d: d.assign(x=[*d.x[:-1], "n/k"]), "'x' is numbers but for 'n/k'"),
        (lambda d: d.assign(x=d.x.astype(str)), "numbers stored as text"),
        (lambda d: d.assign(x=d.x * 1j), "complex"),
        (lambda d: d.assign(x=[[1]] * len(d)), "Column 'x' holds"),
        (lambda d: d.rename(columns={"z": "x"}), "2 columns named 'x'"),
        (lambda d: d[:0], "no rows"),
        (lambda d: {"y": [1, 2], "x": [1]}, "differ in length"),
        (lambda d: d.to_numpy(), "data is a ndarray"),
    ],
)
def test_bad_tables_are_named(d, change, words):
    with pytest.raises(li.LinealError, match=words):
        li.lm("y ~ x", change(d))


@pytest.mark.parametrize("name", catalogue())
def test_each_dataset_documents_its_columns(name):
    data = li.dataset(name)
    assert list(data.attrs["columns"]) == list(data.columns)
    assert data.attrs["source"]
    assert data.attrs["licence"]


def test_long_decimal_identifiers_stay_apart(rng):
    ids = [Decimal(10**17 + row % 10) for row in range(60)]
    data = pd.DataFrame({"id": ids, "small": np.arange(60) % 10, "y": rng.normal(size=60)})
    errors = [li.lm("y ~ 1", data, cluster=name).tidy()["std_error"].item() for name in ("id", "small")]
    assert errors[0] == pytest.approx(errors[1])

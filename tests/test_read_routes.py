"""A frame, a path, a pattern and one large file give the same answer or the same refusal."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lineal as li
from lineal.data.files import blocks

pytestmark = pytest.mark.usefixtures("in_scratch")


def halves(rng, first, second, rows=600):
    """Save a table whose column v changes halfway, whole and in two parts."""
    v = [*np.resize(first, rows), *np.resize(second, rows)]
    table = pd.DataFrame({"y": rng.normal(size=2 * rows).round(4), "v": v, "id": range(2 * rows)})
    table.to_csv("whole.csv", index=False)
    table[:rows].to_csv("part0.csv", index=False)
    table[rows:].to_csv("part1.csv", index=False)
    return table


def outcome(formula, data):
    try:
        return li.lm(formula, data).coef.round(9).to_dict()
    except li.LinealError as error:
        return str(error).partition(" on line")[0]


@pytest.mark.parametrize("formula", ["y ~ v", "y ~ factor(v)"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["01", "02"], ["01", "2A"]),
        (["1", "2"], ["01", "2"]),
        (["true", "false"], ["true", "maybe"]),
        (["Male", "Female"], ["male", "female"]),
        (["1", "2"], ["2.5", "NA"]),
        ([""], ["a", "b"]),
        (["1.5", "2.5", "3"], ["1.5", "n/k"]),
        (["$1", "$2"], ["€1", "€2"]),
        (["01/02/2024", "03/04/2024"], ["13/04/2024"]),
        (["2024-01-01", "2024-01-02"], ["2024-01-03 08:00"]),
        (["US", "DE"], ["NA"]),
    ],
)
def test_a_type_is_decided_once_for_all_parts(rng, monkeypatch, formula, first, second):
    halves(rng, first, second)
    expected = outcome(formula, li.read("whole.csv"))
    assert outcome(formula, "whole.csv") == expected
    assert outcome(formula, "part*.csv") == expected
    assert outcome(formula, li.read("part*.csv")) == expected
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2000)
    monkeypatch.setattr("lineal.data.streams.files.HEAD_ROWS", 100)
    monkeypatch.setenv("LINEAL_STREAM_BYTES", "1")
    assert outcome(formula, "whole.csv") == expected


def test_the_options_of_read_serve_a_stream(rng):
    table = halves(rng, ["1", "-8", "3"], ["2", "-9"])
    fit = li.lm("y ~ v", li.read("part*.csv", stream=True, na=[-8, -9], drop_lines={"part1.csv": [2]}))
    kept = table.drop(600).astype({"v": float}).query("v > 0")
    np.testing.assert_allclose(fit.coef, li.lm("y ~ v", kept).coef)
    with pytest.raises(li.LinealError, match="several files"):
        li.read("part*.csv", drop_lines=[2])


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_any_encoding_streams(rng, monkeypatch, encoding):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2000)
    table = halves(rng, ["Zürich", "Köln"], ["Köln"])
    table.to_csv("a.csv.gz", index=False, encoding=encoding)
    assert outcome("y ~ v", li.read("a.csv.gz", stream=True)) == outcome("y ~ v", table)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_fit_from_a_path_has_the_other_columns_until_the_file_changes(suffix):
    cars = li.dataset("mtcars").reset_index(drop=True)
    save = getattr(pd.DataFrame, f"to_{suffix}")
    save(cars, f"a.{suffix}", index=False)
    fit, stale, expected = li.lm("mpg ~ wt", f"a.{suffix}"), li.lm("mpg ~ wt", f"a.{suffix}"), li.lm("mpg ~ wt", cars)
    assert repr(li.cross_validate(fit, groups="carb", folds=3, seed=1)) == repr(
        li.cross_validate(expected, groups="carb", folds=3, seed=1)
    )
    pd.testing.assert_frame_equal(fit.augment(), expected.augment())
    save(cars.sort_values("qsec").assign(extra=1), f"a.{suffix}", index=False)
    assert repr(stale) == repr(expected)
    with pytest.raises(li.LinealError, match="has changed"):
        li.ncv_test(stale, "~ hp")


def test_streamed_rows_join_back_to_the_data(rng):
    halves(rng, ["1", "NA", "3"], ["2", "5"])
    whole = li.read("part*.csv")
    streamed, loaded = li.lm("y ~ v", "part*.csv"), li.lm("y ~ v", whole)
    pd.testing.assert_frame_equal(pd.concat(streamed.augment()), loaded.augment())
    pd.testing.assert_frame_equal(pd.concat(streamed.predict()), loaded.predict())
    pd.testing.assert_frame_equal(pd.concat(loaded.predict("part*.csv")), loaded.predict(whole))
    streamed.predict().to_csv("out.csv")
    streamed.predict().to_parquet("out.parquet")
    for written in (pd.read_csv("out.csv"), pd.read_parquet("out.parquet")):
        np.testing.assert_allclose(written["estimate"], loaded.fitted[written["row"]])


def test_streamed_csv_keeps_text_as_text(rng):
    halves(rng, ["=1+1", "b"], ["@b", "b"])
    li.lm("y ~ v", "part*.csv").augment().to_csv("out.csv")
    assert set(pd.read_csv("out.csv")["v"]) == {"'=1+1", "'@b", "b"}


@pytest.mark.parametrize("target", ["part1.csv", "~/part1.csv", "soft.csv", "hard.csv"])
def test_no_output_replaces_an_input(rng, monkeypatch, target):
    halves(rng, ["1", "3"], ["2"])
    monkeypatch.setenv("HOME", str(Path.cwd()))
    Path("soft.csv").symlink_to("part1.csv")
    Path("hard.csv").hardlink_to("part1.csv")
    before = Path("part1.csv").read_bytes()
    fit = li.lm("y ~ v", "part*.csv")
    for write in (fit.save, fit.augment().to_csv):
        with pytest.raises(li.LinealError, match="is a data file"):
            write(target)
    assert Path("part1.csv").read_bytes() == before

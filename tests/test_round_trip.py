"""Random tables, written in every format and layout that is read, come back whole by every route."""

import datetime as dt
import gzip
import os
from pathlib import Path

import exports
import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

import lineal as li
from lineal.data.files import blocks

pytestmark = pytest.mark.usefixtures("in_scratch")
SEEDS = range(int(os.environ.get("LINEAL_ROUND_TRIPS", "4")))

WORDS = ["a b", "x, y", "p; q", 'say "hi"', "6' 2\"", "two\nlines", "Zürich", "None", "#1 fan", "=sum", "a|b", "C:\\x"]
COLUMNS = {
    "real": lambda rng, n: rng.normal(0, 10.0 ** rng.integers(-3, 7), n).tolist(),
    "rounded": lambda rng, n: rng.normal(0, 500, n).round(3).tolist(),
    "whole": lambda rng, n: rng.integers(-5, 3000, n).tolist(),
    "words": lambda rng, n: rng.choice(WORDS, n).tolist(),
    "codes": lambda rng, n: rng.choice(["1", "01", "001", "20"], n).tolist(),
    "day": lambda rng, n: [dt.datetime(1950, 1, 1) + dt.timedelta(int(d)) for d in rng.integers(0, 30_000, n)],
    "time": lambda rng, n: [dt.timedelta(seconds=int(s)) for s in rng.integers(0, 200_000, n)],
    "empty": lambda rng, n: [None] * n,
}


def random_table(rng, kinds):
    """Return the columns by name. Besides a full column y, each is full, sparse, or filled in one stretch."""
    n = int(rng.choice([12, 60, 700]))
    columns = {}
    for j, kind in enumerate(rng.choice(kinds, rng.integers(1, 7))):
        filled = [np.ones(n, bool), rng.random(n) < 0.2, np.arange(n) < 5, np.arange(n) >= n - 5][rng.integers(4)]
        cells = [cell if keep else None for cell, keep in zip(COLUMNS[kind](rng, n), filled, strict=True)]
        if kind == "codes":  # Codes are known by two spellings of one number.
            cells[:2] = ["01", "1"]
        columns[f"{kind}_{j}"] = cells
    items = list(columns.items())
    items.insert(rng.integers(len(items) + 1), ("y", rng.normal(size=n).round(5).tolist()))
    return dict(items)


def text_writer(sep, decimal="."):
    def write(columns, path, rng):
        missing = "NA" if sep == " " else rng.choice(["", "NA", "."])

        def written(cell):
            if isinstance(cell, dt.timedelta):
                return f"{cell.days * 24 + cell.seconds // 3600}:{cell.seconds // 60 % 60:02}:{cell.seconds % 60:02}"
            if isinstance(cell, dt.datetime):
                return cell.date().isoformat()
            return missing if cell is None else repr(cell).replace(".", decimal) if type(cell) is float else cell

        rows = [list(columns), *([written(cell) for cell in row] for row in zip(*columns.values(), strict=True))]
        text = exports.delimited(rows, sep)
        text = rng.choice(["", "Pilot study, wave two\n\n"]) + text + rng.choice(["", "\nSource: made up\n"])
        if "two\nlines" not in text:
            text = text.replace("\n", rng.choice(["\n", "\r\n", "\r"]))
        content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)

    return write


def write_workbook(columns, path, rng):
    margin = [None] * rng.integers(2)
    rows = [[*margin, *row] for row in [columns, *zip(*columns.values(), strict=True)]]
    rows = [[None if cell == "=sum" else cell for cell in row] for row in rows]
    for cells in columns.values():  # A cell that begins with = would be a formula.
        cells[:] = [None if cell == "=sum" else cell for cell in cells]
    exports.workbook(path, [[["Pilot study"], []], []][rng.integers(2)] + rows)


def frame_writer(save):
    def write(columns, path, _):
        frame = pd.DataFrame(columns)
        save(frame.astype({name: float for name in frame if frame[name].isna().all()}), str(path))

    return write


def package_writer(function):
    def save(frame, path):
        text = frame.select_dtypes(exclude=["number", "datetime"])
        function(frame.assign(**text.fillna("")), path)

    return frame_writer(save)


def with_plain_text(frame):
    return frame.astype({name: object for name in frame if frame[name].dtype.kind == "O"}).where(frame.notna(), None)


EVERY = list(COLUMNS)
NO_TIMES = [kind for kind in COLUMNS if kind != "time"]
PLAIN = [kind for kind in NO_TIMES if kind != "day"]
FORMATS = {
    "comma.csv": (text_writer(","), EVERY),
    "semicolon.csv": (text_writer(";", ","), EVERY),
    "tab.tsv": (text_writer("\t"), EVERY),
    "tab.txt": (text_writer("\t", ","), EVERY),
    "bar.txt": (text_writer("|"), EVERY),
    "space.dat": (text_writer(" "), [kind for kind in EVERY if kind != "words"]),
    "packed.csv.gz": (text_writer(","), EVERY),
    "book.xlsx": (write_workbook, EVERY),
    "spss.sav": (package_writer(pyreadstat.write_sav), NO_TIMES),
    "spss.por": (package_writer(pyreadstat.write_por), ["whole", "codes", "empty"]),
    "stata.dta": (package_writer(pyreadstat.write_dta), NO_TIMES),
    "sas.xpt": (package_writer(pyreadstat.write_xport), NO_TIMES),
    "r.rds": (frame_writer(lambda frame, path: rdata.write_rds(path, with_plain_text(frame))), PLAIN),
    "r.RData": (frame_writer(lambda frame, path: rdata.write_rda(path, {"d": with_plain_text(frame), "k": 1})), PLAIN),
    "arrow.parquet": (frame_writer(pd.DataFrame.to_parquet), EVERY),
    "arrow.feather": (frame_writer(pd.DataFrame.to_feather), EVERY),
}


def assert_whole(table, columns):
    assert [name.lower() for name in table] == list(columns)
    for (_, found), (name, cells) in zip(table.items(), columns.items(), strict=True):
        values = [None if pd.isna(value) else value for value in found.tolist()]
        if name == "y" or name.startswith(("real", "rounded")):  # A workbook keeps 16 digits, and SAS has IBM's floats.
            np.testing.assert_allclose(np.array(values, float), np.array(cells, float), rtol=1e-14, err_msg=name)
        else:
            assert values == cells, name


def streamed(location):
    """Return the rows as a streamed fit sees them."""
    source = li.read(location, stream=True)
    y = next(name for name in source.names if name.lower() == "y")
    return pd.concat(li.lm(f"{y} ~ 1", source).augment())[source.names]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", FORMATS)
def test_a_random_table_comes_back_whole(name, seed, monkeypatch):
    rng = np.random.default_rng([seed, *name.encode()])
    write, kinds = FORMATS[name]
    columns = random_table(rng, kinds)
    write(columns, Path(name), rng)
    whole = li.read(name)
    assert_whole(whole, columns)
    some = [str(each) for each in rng.permutation(whole.columns)[:2]]
    assert_whole(li.read(name, columns=some), {each.lower(): columns[each.lower()] for each in some})
    y = next(each for each in whole if each.lower() == "y")
    assert_whole(li.lm(f"{y} ~ 1", name).augment()[whole.columns], columns)

    monkeypatch.setattr(blocks, "BLOCK_BYTES", 700)
    assert_whole(li.read(name), columns)
    assert_whole(streamed(name), columns)

    middle = len(whole) // 2
    for i, rows in enumerate([slice(middle), slice(middle, None)]):
        write({key: cells[rows] for key, cells in columns.items()}, Path(f"part{i}.{name}"), rng)
    assert_whole(li.read(f"part*.{name}"), columns)
    assert_whole(streamed(f"part*.{name}"), columns)

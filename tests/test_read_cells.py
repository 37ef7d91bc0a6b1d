"""A conversion loses nothing, and a doubt belongs to its column."""

import datetime as dt
import unicodedata
from decimal import Decimal
from pathlib import Path

import exports
import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import lineal as li

pytestmark = pytest.mark.usefixtures("in_scratch")
FILES = Path(__file__).parent / "files"


def beside_numbers(cells, name="a.csv", encoding="utf-8"):
    """Save a column v, three times over, after the columns y and x."""
    rows = [("y", "x", "v"), *((i * 7 % 11, i, cell) for i, cell in enumerate(cells * 3))]
    if name.endswith(".xlsx"):
        return exports.workbook(name, rows)
    Path(name).write_bytes(exports.delimited(rows).encode(encoding))
    return name


@pytest.mark.parametrize(
    ("cells", "name"),
    [
        (["001", "01", "1", "250.0", "250.00"], "a.csv"),
        (["07", "7", "12"], "a.csv"),
        (["12345678901234567890123", "12345678901234567890124"], "a.csv"),
        (["1.10", "1.1", "2.1"], "a.xlsx"),
        (["01234", "99999"], "a.xlsx"),
    ],
)
def test_codes_stay_as_typed(cells, name):
    assert li.read(beside_numbers(cells, name))["v"].tolist() == cells * 3


@pytest.mark.parametrize(
    ("cells", "name", "numbers"),
    [
        (["01", "02", "12"], "a.csv", [1, 2, 12]),
        (["2.5", "2.50", "3"], "a.csv", [2.5, 2.5, 3]),
        (["0", "-", "$5"], "a.csv", [0, np.nan, 5]),
        (["3.5", "4", 1.125], "a.xlsx", [3.5, 4, 1.125]),
    ],
)
def test_numbers_stay_numbers(cells, name, numbers):
    np.testing.assert_array_equal(li.read(beside_numbers(cells, name))["v"], numbers * 3)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_long_identifiers_with_gaps_stay_apart(suffix):
    ids = pd.array([2**53, 2**53 + 1, None] * 4, "Int64")
    getattr(pd.DataFrame({"y": np.arange(12.0), "v": ids}), f"to_{suffix}")(f"a.{suffix}", index=False)
    assert len(li.lm("y ~ factor(v)", f"a.{suffix}").coef) == 2


def values_of(column):
    """Return a column as Python's own values, which compare exactly, with None for a gap."""
    return [None if pd.isna(value) else value for value in column.tolist()]


def saved_column(values, name, dtype=None):
    table = pd.DataFrame({"y": np.arange(len(values)) % 5 / 2, "v": pd.Series(values, dtype=dtype)})
    suffix = Path(name).suffix[1:]
    getattr(table, f"to_{suffix}")(name, **({"index": False} if suffix == "csv" else {}))
    return name


@pytest.mark.parametrize("suffix", ["csv", "parquet", "feather"])
@pytest.mark.parametrize("dtype", ["int64", "Int64", "int64[pyarrow]", "category"])
@pytest.mark.parametrize("code", [-99, 10**18 - 1, 10**17, 10**17 + 3, str(10**17 + 3)])
def test_a_code_for_missing_leaves_long_identifiers_apart(suffix, dtype, code):
    ids = [10**17 + 1, 10**17 + 2]
    path = saved_column([*ids, int(code)] * 4, f"a.{suffix}", dtype)
    assert values_of(li.read(path, na=[code])["v"]) == [*ids, None] * 4
    fit = li.lm("y ~ factor(v)", li.read(path, na=[code], stream=True))
    assert (fit.n, len(fit.coef)) == (8, 2)


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ([2**64 - 3, 2**64 - 2, 2**64 - 1], 2**64 - 1),
        ([Decimal(10**20 + 1), Decimal(10**20 + 2), Decimal(10**20)], 10**20),
        ([1.5, 2.5, 1e18], 10**18 - 1),
        ([1.5, 2.5, 9.969209968386869e36], 9.969209968386869e36),
        (["a", "b", "100000"], 100000),
    ],
)
def test_a_code_for_missing_matches_as_closely_as_the_file_allows(values, code):
    path = saved_column(values, "a.parquet")
    assert values_of(li.read(path, na=[code, -9])["v"]) == [*values[:2], None]


@pytest.mark.parametrize("gaps", [[], [None]])
@pytest.mark.parametrize(("cell", "code"), [("+99", 99), ("-99", "-99.0"), ("9" * 20, 10**20 - 1)])
def test_a_code_in_another_spelling_among_long_identifiers(gaps, cell, code):
    ids = [10**17 + 1, 10**17 + 2]
    path = beside_numbers([*map(str, ids), cell, *gaps])
    assert values_of(li.read(path, na=[code])["v"]) == [*ids, None, *gaps] * 3


def test_a_long_code_in_a_workbook():
    ids = [str(10**17 + 1), str(10**17 + 2)]
    path = beside_numbers([*ids, str(10**18 - 1)], "a.xlsx")
    assert values_of(li.read(path, na=[10**18 - 1])["v"]) == [*ids, None] * 3


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("gap", [-99, None])
def test_long_identifiers_stay_apart_when_the_gap_is_in_another_file(suffix, gap):
    ids = [2**58 + 1, 2**58 + 2]
    saved_column(ids, f"0.{suffix}")
    saved_column([7, gap], f"1.{suffix}", object)
    assert values_of(li.read(f"*.{suffix}", na=[-99])["v"]) == [*ids, 7, None]


@pytest.mark.parametrize("spelling", ["{}", "-{}", "${}", "{:,}", "{}.0", "{:,}.25", "{}000000", "1${}"])
def test_long_numbers_beside_a_fraction_stay_apart_whichever_comes_first(spelling):
    cells = [*(spelling.format(10**17 + i) for i in (0, 1, 2)), "1.5"]
    table = li.read(beside_numbers(cells))
    assert table["v"].tolist() == cells * 3
    assert "kept as they were typed" in table.attrs["remarks"]["v"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_long_numbers_stay_apart_when_the_fraction_is_in_another_file(suffix):
    parts = [[10**17, 2 * 10**17], [10**17, 10**17 + 1], [1.5, 2.5]]
    for number, part in enumerate(parts):
        saved_column(part, f"{number}.{suffix}")
    assert li.read(f"*.{suffix}")["v"].tolist() == [str(value) for part in parts for value in part]


def test_large_measurements_stay_numbers():
    cells = ["100000000000000000", "250000000000000000000", "1234567890123456.5", ".12345678901234567891", "1.5"]
    assert li.read(beside_numbers(cells))["v"].tolist() == list(map(float, cells)) * 3


def test_a_large_measurement_does_not_hide_padded_codes():
    cells = ["100000000000000000", "01", "1", "1.5"]
    assert li.read(beside_numbers(cells))["v"].tolist() == cells * 3


def test_two_spellings_of_a_letter_are_one_group():
    cells = ["café", unicodedata.normalize("NFD", "café"), "thé"]
    assert set(li.read(beside_numbers(cells))["v"]) == {"café", "thé"}
    assert list(li.lm("y ~ v", {"y": np.arange(6.0), "v": cells * 2}).coef.index) == ["(Intercept)", "vthé"]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("mac_roman", ["Contrôle", "Männer", "Traité"]),
        ("cp1254", ["İstanbul", "Eskişehir", "Muğla", "Diyarbakır"]),
        ("cp1257", ["Šiauliai", "Panevėžys", "Klaipėda"]),
    ],
)
def test_older_encodings(encoding, words):
    assert li.read(beside_numbers(words, encoding=encoding))["v"].tolist() == words * 3


@pytest.mark.parametrize(
    ("cells", "name"),
    [
        (["6:00", "18:30", "30:00:00", "-0:30"], "a.csv"),
        (["6:00 AM", "6:30 pm", "1 day, 6:00:00", "-0:30"], "a.csv"),
        ([dt.time(6), dt.time(18, 30), dt.timedelta(hours=30), dt.timedelta(minutes=-30)], "a.xlsx"),
    ],
)
def test_times_are_quantities_past_a_day(cells, name):
    table = li.read(beside_numbers(cells, name))
    assert (table["v"].dt.total_seconds() / 3600).tolist() == [6, 18.5, 30, -0.5] * 3
    assert "v is measured in seconds." in repr(li.lm("y ~ v", table))


def test_an_excel_time_past_a_day_in_a_clock_format():
    book = openpyxl.load_workbook(beside_numbers([0.25, 1.25], "a.xlsx"))
    for (cell,) in book.active["C2:C7"]:
        cell.number_format = "h:mm"
    book.save("a.xlsx")
    assert (li.read("a.xlsx")["v"].dt.total_seconds() / 3600).tolist() == [6, 30] * 3


def test_clock_times_in_a_frame_are_quantities():
    fit = li.lm("y ~ t", {"y": [1.0, 2, 3.5], "t": [dt.time(1), dt.time(2), dt.time(3)]})
    assert fit.coef["t"] == pytest.approx(1.25 / 3600)


@pytest.mark.parametrize(
    ("suffix", "display", "number", "expected"),
    [
        ("sav", "TIME10", 49 * 3600, pd.Timedelta(hours=49)),
        ("sav", "DTIME11", 49 * 3600, pd.Timedelta(hours=49)),
        ("sav", "EDATE10", 13_797_216_000, pd.Timestamp("2020-01-01")),
        ("dta", "%tdDD/NN/CCYY", 21915, pd.Timestamp("2020-01-01")),
        ("dta", "%tcCCYY-NN-DD_HH:MM", 21915 * 864e5 + 36e5, pd.Timestamp("2020-01-01 01:00")),
        ("dta", "%tq", 241, pd.Timestamp("2020-04-01")),
        ("xpt", "YYMMDD10", 21915, pd.Timestamp("2020-01-01")),
        ("xpt", "TIME8", 49 * 3600, pd.Timedelta(hours=49)),
        ("xpt", "TIME11.2", 3600, pd.Timedelta(hours=1)),
        ("xpt", "TIMEAMPM", 3600, pd.Timedelta(hours=1)),
        ("xpt", "DATE9.", 21915, pd.Timestamp("2020-01-01")),
        ("xpt", "DDMMYYP10.", 21915, pd.Timestamp("2020-01-01")),
        ("xpt", "E8601DA", 21915, pd.Timestamp("2020-01-01")),
        ("xpt", "NLDATEYM", 21915, pd.Timestamp("2020-01-01")),
        ("xpt", "DTDATE9", 21915 * 86400, pd.Timestamp("2020-01-01")),
        ("xpt", "EURDFDT20", 21915 * 86400, pd.Timestamp("2020-01-01")),
    ],
)
def test_times_by_their_display_formats(suffix, display, number, expected):
    write = getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")
    write(pd.DataFrame({"t": [float(number), np.nan, float(number)]}), f"a.{suffix}", variable_format={"t": display})
    column = li.read(f"a.{suffix}")["t"]
    assert (column[0], pd.isna(column[1])) == (expected, True)


@pytest.mark.parametrize(
    ("suffix", "display"),
    [
        *(("xpt", name) for name in ["TIMEPT.", "DATEGRP", "DTHCAUS", "TODAY", "HOURS8.", "TIME2F", "YYQUART"]),
        *(("sav", name) for name in ["DOLLAR8", "DOT8", "WKDAY3", "MONTH3"]),
        *(("dta", name) for name in ["%9.0gc", "%tg", "%ty", "%tbdays"]),
    ],
)
def test_a_format_that_only_looks_like_a_time_leaves_numbers(suffix, display):
    write = getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}")
    write(pd.DataFrame({"t": [1.0, 2.0, 3.0]}), f"a.{suffix}", variable_format={"t": display})
    assert li.read(f"a.{suffix}")["t"].tolist() == [1, 2, 3]


def test_dates_keep_their_day():
    table = li.read(FILES / "awkward.RData", sheet="visits")
    assert str(table["seen"][0]) == "2024-03-01 00:30:00+01:00"
    assert li.lm("y ~ factor(as.Date(seen))", table).coef.index[1].endswith("2024-03-02")
    assert li.lm('I(seen >= "2024-03-02") ~ 1', table).coef.item() == pytest.approx(0.5)
    assert li.read(beside_numbers(["2024-03-01T00:30:00+01:00"]))["v"][0].day == 1


def test_a_sound_r_file_opens_whatever_else_it_holds():
    table = li.read(FILES / "awkward.RData", sheet="visits")
    assert table["due"].isna().tolist() == [False, True, False, False]
    assert table["m.b"].tolist() == [5, 6, 7, 8]
    assert table["inner.k"].tolist() == list("wxyz")
    assert table["lt"][0] == pd.Timestamp("2024-03-01 00:30")
    with pytest.raises(li.LinealError, match="Column 'tags' holds"):
        li.lm("y ~ tags", table)


def test_short_years_and_several_zones_are_both_told():
    year = dt.date.today().year - 60
    table = li.read(beside_numbers([f"25/03/{year % 100:02} 10:00+01:00", f"26/03/{year % 100:02} 10:00+02:00"]))
    assert table["v"][:2].tolist() == [pd.Timestamp(year, 3, 25, 9), pd.Timestamp(year, 3, 26, 8)]
    for told in (table.attrs["remarks"]["v"], " ".join(repr(li.lm("y ~ v", table)).split())):
        assert "years of two digits" in told
        assert "several time zones" in told


def test_a_year_of_two_digits_puts_no_birth_in_the_future():
    today = dt.date.today()
    births = [today.replace(year=today.year - age, month=1, day=1) for age in (95, 70, 60, 20)]
    assert li.read(beside_numbers([f"{day:%d.%m.%y}" for day in births]))["v"].dt.date.tolist() == births * 3
    due = [today.replace(year=today.year + ahead, month=1, day=1) for ahead in (-1, 2)]
    path = beside_numbers([f"{day:%d.%m.%y}" for day in due])
    with pytest.raises(li.LinealError, match="last_year="):
        li.lm("y ~ v", path)
    assert li.read(path, last_year=today.year + 5)["v"].dt.date.tolist() == due * 3


DOUBTS = {
    "currencies": (["$12", "€15", "$20"], "a.csv", r"'\$12' on line 2 with '€15' on line 3", {"text": ["v"]}),
    "percent": (["85%", "90", "75%"], "a.csv", "'85%' on line 2 with '90' on line 3", {"text": ["v"]}),
    "date in numbers": ([1.5, dt.date(2024, 3, 1), 2.5], "a.xlsx", "numbers but for '2024-03-01", {"text": ["v"]}),
    "comma in numbers": ([1.125, "1,375", 2.5], "a.xlsx", "'1,375' on line 3", {"decimal": "."}),
    "word in dates": (["2024-03-01", "soon", "2024-04-01"], "a.csv", "but for 'soon' on line 3", {"na": ["soon"]}),
    "word in prices": (["$1.50", "ask", "$2", "$3"], "a.csv", "but for 'ask' on line 3", {"na": ["ask"]}),
    "word in numbers": (["1.5", "ask", "2", "3"], "a.csv", "but for 'ask' on line 3", {"na": ["ask"]}),
    "formula": ([1.5, "=A2*2", 2.5], "a.xlsx", r"no stored value, '=A2\*2' on line 3", None),
    "case": (["Leeds", "leeds", "York"], "a.csv", "'Leeds' and 'leeds'", {"case": "merge"}),
    "Namibia": (["US", "NA", "DE"], "a.csv", "'NA' on line 3", {"not_na": ["NA"]}),
    "day or month": (["01/02/2024", "03/04/2024"], "a.csv", "'01/02/2024' on line 2", {"dayfirst": True}),
    "no such date": (["2024-02-01", "2024-02-30"], "a.csv", "line 3, which is not a real date", {"text": ["v"]}),
    "thousands": (["12", "1,234"], "a.csv", "'1,234' on line 3", {"decimal": "."}),
    "choices": (["1,3", "2", "2,4"], "a.csv", "list of choices", {"text": ["v"]}),
}


@pytest.mark.parametrize("kind", DOUBTS)
def test_a_doubt_belongs_to_its_column(kind):
    cells, name, words, remedy = DOUBTS[kind]
    path = beside_numbers(cells, name)
    table = li.read(path)
    assert table["v"].notna().all()
    assert table["v"][0] == str(cells[0])
    for data in (table, path, path.replace("a.", "a*.")):
        assert li.lm("y ~ x", data).n == len(table)
        with pytest.raises(li.LinealError, match=f"Column 'v'.*{words}") as caught:
            li.lm("y ~ v", data)
    with pytest.raises(li.LinealError, match=words):
        li.lm("y ~ w", table[table["x"] >= 0].rename(columns={"v": "w"}))
    if remedy:
        assert f"{next(iter(remedy))}=" in str(caught.value)
        assert not li.read(path, **remedy).attrs["doubts"]


def test_a_doubt_goes_once_the_column_is_mended():
    table = li.read(beside_numbers(["Leeds", "leeds", "York"]))
    assert len(li.lm("y ~ v", table.assign(v=table["v"].str.title())).coef) == 2
    table = li.read(beside_numbers(["1.5", "ask", "2", "3"]))
    with pytest.warns(li.LinealWarning, match="undefined in 3 rows"):
        assert li.lm("y ~ as.numeric(v)", table).n == 9


def test_a_description_of_everything_passes_over_a_doubt_and_says_so():
    described = li.describe(beside_numbers(["85%", "90"]))
    assert described.tidy()["variable"].tolist() == ["y", "x"]
    assert "Left out: Column 'v' mixes" in repr(described)


def test_namibia_among_many_countries():
    codes = [first + second for first in "ABCDEFGHN" for second in "ABCDEFGHIJKLMNOP"]
    assert li.read(beside_numbers(codes))["v"].tolist() == codes * 3


@pytest.fixture
def items():
    often = {0: "Never", 25: "Some days", 50: "Most days", 100: "Always"}
    codes = pd.DataFrame(
        {
            "id": np.arange(8.0),
            "a": [0.0, 0, 25, 50, 100, 25, 50, 100],
            "b": [25.0, 0, 0, 100, 100, 50, 50, 25],
            "full": [0.0, 0, 25, 99, 100, 25, 50, 100],
            "part": [1.0, 2, 4, 5, 99, 3, 3, 3],
        }
    )
    labels = {"a": often, "b": often, "full": often | {99: "Don't know"}, "part": {1: "never", 99: "Refused"}}
    pyreadstat.write_sav(codes, "a.sav", variable_value_labels=labels)
    with pytest.warns(li.LinealWarning, match="99"):
        return codes, li.read("a.sav")


@pytest.mark.filterwarnings("ignore:Column 'part' has the code 99")
@pytest.mark.parametrize(
    "analysis",
    [
        lambda d: li.lm("as.numeric(a) ~ id", d),
        lambda d: li.lm("a ~ I(b / 25) + I(b > 25) + I(b == 100)", d),
        lambda d: li.correlate(d, ["a", "b"]),
        lambda d: li.cor_test("~ a + b", d),
        lambda d: li.cor_test(d["a"], d["b"]),
        lambda d: li.t_test("a ~ I(id > 3)", d),
        lambda d: li.t_test("Pair(a, b) ~ 1", d),
        lambda d: li.sem("a ~ id; b ~ a", d),
    ],
)
def test_a_labelled_item_works_as_a_number_by_its_own_codes(items, analysis):
    codes, labelled = items
    merged = labelled.merge(pd.DataFrame({"id": codes["id"], "z": 1}), on="id")
    labelled.to_parquet("a.parquet")
    for data in (labelled, merged, li.read("a.parquet")):
        pd.testing.assert_frame_equal(analysis(data).tidy(), analysis(codes).tidy())


@pytest.mark.parametrize("formula", ["part ~ 1", "id ~ part", "full ~ 1", "id ~ as.numeric(full)"])
def test_a_code_for_no_answer_is_never_a_score(items, formula):
    codes, labelled = items
    with pytest.raises(li.LinealError, match=r"99 \(.*na="):
        li.lm(formula, labelled)
    settled = li.read("a.sav", na=["Refused", "Don't know"])
    np.testing.assert_allclose(li.lm(formula, settled).coef, li.lm(formula, codes.replace(99, np.nan)).coef)


def test_a_visible_sheet_is_preferred():
    book = openpyxl.load_workbook(beside_numbers([1, 2], "a.xlsx"))
    hidden = book.create_sheet("lookup", 0)
    hidden.append(["key", "code"])
    hidden.append(["a", 1])
    hidden.sheet_state = "hidden"
    book.active = 1
    book.save("a.xlsx")
    assert list(li.read("a.xlsx")) == ["y", "x", "v"]
    assert list(li.read("a.xlsx", sheet="lookup")) == ["key", "code"]


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.omv", b"PK\x03\x04", "a jamovi file"),
        ("a.db", b"SQLite format 3\0", "SQLite"),
        ("a.json", b"[\n{}]", "JSON"),
    ],
)
def test_a_format_that_is_not_read_is_named(name, content, kind):
    Path(name).write_bytes(content)
    with pytest.raises(li.LinealError, match=f"{kind}.*does not read"):
        li.read(name)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("study.sav", {"skip": 1}),
        ("european.csv", {"sheet": 1}),
        ("study.xlsx", {"sep": ";"}),
        ("european.csv", {"drop_lines": [99]}),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(name, options):
    with pytest.raises(li.LinealError, match=f"{next(iter(options))}="):
        li.read(FILES / name, **options)


@pytest.mark.filterwarnings("ignore:Column '.*' has the code 99")
@pytest.mark.parametrize(("name", "label"), [("part", "Refused"), ("full", "Don't know")])
def test_the_remedies_for_a_code_work_on_a_table_saved_as_parquet(items, name, label):
    codes, labelled = items
    labelled.to_parquet("a.parquet")
    formula = f"{name} ~ id"
    for options in ({}, {"labels": False}):
        with pytest.raises(li.LinealError, match=r"na=.*labels=False and not_na=\[99\]"):
            li.lm(formula, li.read("a.parquet", **options))
    without = li.lm(formula, codes.replace(99, np.nan)).coef
    for stream in (False, True):
        for na in ([label], [99], {name: [99]}):
            np.testing.assert_allclose(li.lm(formula, li.read("a.parquet", na=na, stream=stream)).coef, without)
        scores = li.read("a.parquet", labels=False, not_na=[99], stream=stream)
        np.testing.assert_allclose(li.lm(formula, scores).coef, li.lm(formula, codes).coef)


def test_other_doubts_that_were_saved_as_parquet():
    li.read(beside_numbers(["Leeds", "leeds", "York"])).to_parquet("case.parquet")
    with pytest.raises(li.LinealError, match="case='keep'"):
        li.lm("y ~ v", "case.parquet")
    assert len(li.lm("y ~ v", li.read("case.parquet", case="keep")).coef) == 3
    with pytest.raises(li.LinealError, match="labels= has no effect"):
        li.read("case.parquet", labels=False)
    li.read(beside_numbers(["12", "1,234"])).to_parquet("mark.parquet")
    with pytest.raises(li.LinealError, match=r"decimal=.*the file that it was first read from"):
        li.lm("y ~ v", "mark.parquet")


def test_a_value_beyond_a_limit_is_a_word_among_numbers_in_a_short_file():
    Path("a.csv").write_text("x,y\n<5,2\n6,3\n7,4\n8,9\n9,9\n")
    for data in (li.read("a.csv"), "a.csv", "a*.csv"):
        with pytest.raises(li.LinealError, match="numbers but for '<5' on line 2"):
            li.lm("y ~ x", data)
    assert len(li.lm("y ~ v", beside_numbers(["<1", "1", "2", "3"])).coef) == 4


def test_a_copy_of_a_column_keeps_its_codes_for_no_answer(items):
    _, labelled = items
    with pytest.raises(li.LinealError, match=r"'copied' has the same values as 'part'.*99 \(Refused\)"):
        li.lm("id ~ copied", labelled.assign(copied=labelled["part"]))
    others = labelled.assign(mended=labelled["part"].replace(99, np.nan), age=[99, 5, 4, 3, 2, 1, 2, 4])
    assert li.lm("id ~ mended + age", others).n == 7
    with pytest.warns(li.LinealWarning, match="lost in a merge"):
        li.read("a.sav")


def test_a_guessed_code_page_is_shown_and_can_be_overruled():
    path = beside_numbers(["£5", "£6.50", "£7"], encoding="cp1252")
    guessed = li.read(path).attrs["assumed"]["encoding"]
    assert f"encoding={guessed!r}" in repr(li.lm("y ~ x", path))
    assert li.read(path, encoding="cp1252")["v"].tolist() == [5, 6.5, 7] * 3


@pytest.mark.parametrize("slip", ["3-4", "about 4", "2 or 3", "4?"])
def test_a_slip_among_ratings_does_not_make_them_a_factor(slip):
    cells = [*"12345" * 6, slip]
    table = pd.DataFrame({"y": np.arange(len(cells)) % 7, "v": cells})
    for data in (beside_numbers(cells), table):
        with pytest.raises(li.LinealError, match="is numbers but for"):
            li.lm("y ~ v", data)
        assert len(li.lm("y ~ factor(v)", data).coef) == 6


@pytest.mark.parametrize("others", [["5 or more"], ["more than 4"], ["4+"], ["2a"] * 6])
def test_a_category_beyond_the_numbers_or_a_common_one_is_no_slip(others):
    assert len(li.lm("y ~ v", beside_numbers([*"01234" * 6, *others])).coef) == 6

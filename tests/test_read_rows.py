"""Every line of a file is accounted for: header, row, empty, or a title or note that is shown."""

import ast
import re
import shlex
from pathlib import Path

import exports
import numpy as np
import pandas as pd
import pytest

import lineal as li
from lineal.cli.messages import in_shell_syntax
from lineal.cli.read_options import parse_read_options
from lineal.data.files import blocks

pytestmark = pytest.mark.usefixtures("in_scratch")


def saved(text, name="a.csv"):
    Path(name).write_bytes(text.encode())
    return name


def numbered(count, last=lambda i: "fine"):
    return "x,y,note\n" + "".join(f"{i},{i * 7 % 11},{last(i)}\n" for i in range(count))


@pytest.mark.parametrize("name", ["a.tsv", "a.txt", "a.csv"])
@pytest.mark.parametrize("filled", [slice(0), slice(5), slice(-5, None), slice(None, None, 2)])
def test_tabs_round_a_mostly_empty_column(name, filled):
    table = pd.DataFrame({"x": np.arange(100) / 4, "note": np.nan, "y": np.arange(100) % 7})
    table.iloc[filled, 1] = 3.0
    table.to_csv(name, sep="\t", index=False)
    pd.testing.assert_frame_equal(li.read(name), table)


@pytest.mark.parametrize("sep", ",;\t")
def test_sparse_first_rows_are_rows(sep):
    rows = [["id", "g", "a", "b", "c"], ["p1", "", "", "", ""], ["p2", "u", "", "", ""]]
    rows += [[f"p{i}", "u", i, i, i] for i in range(3, 9)]
    assert li.read(saved(exports.delimited(rows, sep)))["id"].tolist() == [f"p{i}" for i in range(1, 9)]


def test_a_table_of_words_keeps_its_sparse_header_and_last_rows():
    table = li.read(saved("name,,,town\nAl,x,y,York\nBo,x,y,Leeds\n\nMary Ann,,,\n"))
    assert table["name"].tolist() == ["Al", "Bo", "Mary Ann"]


def test_the_stated_separator_wins_where_the_lines_bear_it_out():
    assert list(li.read(saved("a,b\tc|d\n1,2\t3|4\n5,6\t7|8\n", "a.tsv"))) == ["a,b", "c|d"]
    assert list(li.read(saved("first name,a|b\nAl Bo,1|2\nCy Do,3|4\n"))) == ["first name", "a|b"]
    assert list(li.read(saved("Gewicht, kg;Größe, cm\n70,5;180,2\n81,5;175,5\n"))) == ["Gewicht, kg", "Größe, cm"]


@pytest.mark.parametrize("block", [blocks.BLOCK_BYTES, 3000])
@pytest.mark.parametrize("strays", [{400: '"too long'}, {400: '"too long', 450: 'tall 6"'}, {400: '"', 401: '"'}])
@pytest.mark.parametrize("data", ["a.csv", "a*.csv"])
def test_a_stray_quotation_mark_in_an_unused_column(monkeypatch, block, strays, data):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block)
    saved(numbered(2000, lambda i: strays.get(i, "fine")))
    with pytest.raises(li.LinealError, match=r"line 402 has a quotation mark.*quotes=False"):
        li.lm("y ~ x", data)
    assert li.lm("y ~ x", li.read(data, quotes=False, stream=True)).n == 2000


def test_a_stray_quotation_mark_in_the_header():
    with pytest.raises(li.LinealError, match="line 1 has a quotation mark"):
        li.read(saved(numbered(30, lambda i: 'tall 6"' if i == 5 else "fine").replace("note", '"note')))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_cells_of_several_lines_and_inch_marks_cross_blocks(monkeypatch, end):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 500)
    text = numbered(2000, lambda i: ['"one,\ntwo ""2""\nthree"', '6" tall', "fine"][i % 3]).replace("\n", end)
    table = li.read(saved(text))
    assert table["x"].tolist() == list(range(2000))
    assert set(table["note"]) == {f'one,{end}two "2"{end}three', '6" tall', "fine"}
    with pytest.raises(li.LinealError, match="line 3336 has 4 fields"):
        li.read(saved(text + f"1,2,3,4{end}5,6,7{end}"))


@pytest.mark.parametrize("text", ["x,y\n1,2\nNA,NA\n3,5\n", "x,y\n1,2\n3,5\n.,NA\n", "x\nNA\n1\n3\n"])
def test_a_row_of_missing_marks_is_a_row(text):
    assert len(li.read(saved(text))) == 3


def test_a_row_that_is_blank_only_in_the_columns_asked_for_is_a_row():
    saved("x,y,z\n1,2,a\n,,b\n,,\n3,5,c\n4,4,d\n")
    assert li.read("a.csv", columns=["x", "y"]).index.equals(li.read("a.csv").index)
    assert "1 of 4 rows dropped" in repr(li.lm("y ~ x", "a.csv"))


def test_titles_and_notes_are_shown():
    printed = repr(li.lm("y ~ x", saved(f"Pilot study\n\n{numbered(9)}\nSource: made up, in haste\n")))
    assert "above the table in a.csv: “Pilot study”" in printed
    assert "below the table in a.csv: “Source: made up in haste”" in printed


def test_rows_that_look_like_data_are_no_title():
    with pytest.raises(li.LinealError, match="looks like"):
        li.read(saved(f"{numbered(3)}\n{numbered(30)}"))
    with pytest.raises(li.LinealError, match="line 1 looks like data"):
        li.read(saved("1,2,,,\n3,4,,,\na,b,c,d,e\n" + "1,2,3,4,5\n" * 9))


@pytest.mark.parametrize("label", ["Total", ""])
def test_totals_are_found_by_every_route(monkeypatch, label):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 3000)
    x, y = np.arange(1000), np.arange(1000) % 7
    saved("g,x,y\n" + "".join(f"a,{a},{b}\n" for a, b in zip(x, y, strict=True)) + f"{label},{x.sum()},{y.sum()}\n")
    for data in ("a.csv", "a*.csv"):
        with pytest.raises(li.LinealError, match="line 1002 looks like a row of totals"):
            li.lm("y ~ 1", data)


def test_a_repeated_name_belongs_to_neither_column():
    table = li.read(saved("y,x,x\n1,2,3\n2,4,5\n4,5,9\n"))
    assert list(table) == ["y", "x.1", "x.2"]
    with pytest.raises(li.LinealError, match=r"no column 'x'\. Did you mean 'x\.\d'"):
        li.lm("y ~ x", table)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "zip"])
def test_qualtrics(suffix):
    table = li.read(exports.qualtrics(Path(f"a.{suffix}")))
    assert list(table) == list(exports.QUESTIONS)
    assert table["Q1"].tolist() == list(range(20, 20 + exports.RESPONDENTS))
    assert table["StartDate"][0] == pd.Timestamp("2024-03-01 09:00")
    assert table.attrs["labels"]["Q2"] == "Which describes you? - Selected Choice"
    assert table["Q4"][0] == "1,3"


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_surveymonkey(suffix):
    rows = [["Respondent ID", "Collector ID", "Rate these", "", "Gender?", "", "Age?"]]
    rows += [["", "", "Price", "Speed", "Response", "Other (please specify)", "Open-Ended Response"]]
    rows += [[114_000 + i, 4221, "Good", "Poor", "FM"[i % 2], "", 20 + i] for i in range(25)]
    table = li.read(saved(exports.delimited(rows)) if suffix == "csv" else exports.workbook("a.xlsx", rows))
    assert list(table)[2:] == [
        "Rate these - Price",
        "Rate these - Speed",
        "Gender?",
        "Gender? - Other (please specify)",
        "Age?",
    ]
    assert table["Age?"].tolist() == list(range(20, 45))


def test_redcap_with_labels():
    rows = [["Record ID", "Event Name", "Age\n(years)", "Pain (choice=Back)", "Complete?", "Score", "Complete?"]]
    for i in range(20):
        rows += [[i, "Baseline", 30 + i, "Checked", "Complete", "", ""], [i, "Week 4", "", "", "", i % 5, "Complete"]]
    table = li.read(saved("\ufeff" + exports.delimited(rows)))
    assert list(table) == [
        "Record ID",
        "Event Name",
        "Age (years)",
        "Pain (choice=Back)",
        "Complete?.1",
        "Score",
        "Complete?.2",
    ]
    assert (len(table), table["Score"].sum()) == (40, 40)


@pytest.mark.parametrize("data", ["events", "events/**/*.parquet"])
def test_a_parquet_folder_is_read_as_pyarrow_reads_it(rng, data):
    table = pd.DataFrame({"y": rng.normal(size=40), "site": list("ab") * 20, "year": [2020] * 20 + [2021] * 20})
    table.set_axis(pd.Index(rng.permutation(40), name="id")).to_parquet("events", partition_cols=["site", "year"])
    expected = pd.read_parquet("events").reset_index()
    Path("events/_SUCCESS").touch()
    Path("events/_temporary").mkdir()
    table.to_parquet("events/_temporary/left.parquet")
    pd.testing.assert_frame_equal(li.read(data), expected, check_like=True, check_categorical=False, check_dtype=False)
    pd.testing.assert_frame_equal(li.lm("y ~ .", data).tidy(), li.lm("y ~ id + site + year", expected).tidy())


def test_an_index_saved_as_a_range_is_a_column():
    pd.DataFrame({"y": [1.0, 2, 4]}, pd.RangeIndex(10, 16, 2, name="id")).to_parquet("a.parquet")
    assert li.read("a.parquet")["id"].tolist() == [10, 12, 14]


def test_a_pattern_skips_no_file():
    saved(numbered(20), "a1.csv")
    saved("x,y,note\n", "a2.csv")
    saved("Wave 3\n" + numbered(1), "a3.csv")
    assert li.lm("y ~ x", "a*.csv").n == 21
    saved("3,4,fine\n", "a4.csv")
    with pytest.raises(li.LinealError, match=r"a4\.csv': line 1 looks like data"):
        li.lm("y ~ x", "a*.csv")


def test_a_word_above_phrases_is_their_header():
    table = li.read(saved("name\nAnn Lee\nBob Ray\nCy Young\n", "a.txt"))
    assert table.to_dict("list") == {"name": ["Ann Lee", "Bob Ray", "Cy Young"]}


def remedies(location, **options):
    """Return each set of options that a refusal suggests, as it is printed."""
    with pytest.raises(li.LinealError) as caught:
        li.read(location, **options)
    choices = str(caught.value).partition("ass ")[2].split(", or ")
    option = r"""(\w+)=(\d+|'.*?'|\[.*?\]|\{.*?\})"""
    return [{name: ast.literal_eval(value) for name, value in re.findall(option, choice)} for choice in choices]


@pytest.mark.parametrize("end", ["\n", "\r\r\n"])
@pytest.mark.parametrize(
    ("text", "shape"),
    [
        ("choices\nA;B\nB;C\nA;C\nA;D\n", (4, 1)),
        ("choices\nA\nB;C\nA;C\nA;D\nB;D\n", (5, 1)),
        ("Favourite city\nParis, France\nRome, Italy\nOslo, Norway\nBern, CH\n", (4, 1)),
        ("name,,\nAnn,a,b\nBob,c,d\nCy,e,f\n", (3, 3)),
    ],
)
def test_the_header_of_a_table_of_words_never_becomes_a_title(text, shape, end):
    as_title, as_header = remedies(saved(text.replace("\n", end)))
    assert li.read("a.csv", **as_header).shape == shape
    assert len(li.read("a.csv", **as_title)) < shape[0]


@pytest.mark.parametrize("title", ["Staff\n\n", "# Staff\n"])
def test_a_title_that_is_set_off_from_a_table_of_words(title):
    assert li.read(saved(f"{title}name,town\nAl,York\nBo,Leeds\n")).shape == (2, 2)


@pytest.mark.parametrize("text", ["x,y,\n1,2,\n2,3,check\n3,5,\n", "g,y,\na,2,\nb,3,check\nc,5,\n"])
def test_a_remark_under_no_heading(text):
    assert li.read(saved(text)).shape == (3, 3)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("closing", "lines"),
    [
        ([[], [None, "Mean", 4], [None, "SD", 1]], [6, 7]),
        ([[None, "Min", 3], [None, "Mean", 4]], [5, 6]),
        ([[], [None, 9, 12]], [6]),
        ([[], [None, None, 12]], [6]),
        ([[None, 9, 12]], [5]),
    ],
)
def test_summaries_that_leave_the_first_cell_blank(suffix, closing, lines):
    rows = [["id", "x", "y"], [1, 2, 3], [2, 3, 5], [3, 4, 4], *closing]
    path = saved(exports.delimited(rows)) if suffix == "csv" else exports.workbook("a.xlsx", rows)
    with pytest.raises(li.LinealError, match="row of totals"):
        li.lm("y ~ 1", path)
    drop, keep = remedies(path)
    assert drop == {"drop_lines": lines}
    assert len(li.read(path, **drop)) == 3
    assert len(li.read(path, **keep)) == 3 + len(lines)


@pytest.mark.parametrize(
    "text",
    [
        "rating,x,y\nGood,1,2\nPoor,2,3\nGood,3,5\nAverage,2,3\n",
        "term,y\nSpr,2\nSum,3\nAut,9\nWin,4\n",
        "surgery,y\nPartial,2\nNone,3\nTotal,1\nPartial,4\n",
    ],
)
def test_a_word_alone_makes_no_total(text):
    fit = li.lm("y ~ 1", saved(text))
    assert fit.n == 4
    assert "is read as data" in repr(fit)


@pytest.mark.parametrize(
    "closing",
    [
        "Sum,6,10",
        "Sum,6,11",
        "Sum,2,10",
        "Sum,6,10\nd,20,30",
        "Total,2.1,3.6",
        "Average,2,3.3",
        "Average,2.0,3.33",
        "Average,,3",
        "\nAverage,2,3",
        "d,5,7\nAverage,3,4",
        "Average,2,3\nSD,1,2",
    ],
)
def test_rounded_and_partial_summaries_are_refused(closing):
    with pytest.raises(li.LinealError, match="row of totals"):
        li.read(saved(f"g,x,y\na,1,2\nb,2,3\nc,3,5\n{closing}\n"))


@pytest.mark.parametrize("names", [("0.csv", "1.csv"), ("site=a/w.csv", "site=b/w.csv"), ("w1.csv", "w[1].csv")])
@pytest.mark.parametrize("odd", ["Total,,\n", "1,2,3,4\n", ",cm,\n"])
def test_among_several_files_a_remedy_names_the_right_one(names, odd):
    for name, extra in zip(names, ["", odd], strict=True):
        Path(name).parent.mkdir(exist_ok=True)
        saved(numbered(9).replace("note\n", f"note\n{extra}"), name)
    with pytest.raises(li.LinealError) as caught:
        li.read("**/*.csv")
    printed = re.search(r"drop_lines=(\{.*?\})", str(caught.value))
    lines = ast.literal_eval(printed[1])
    assert len(li.read("**/*.csv", drop_lines=lines)) == 18
    assert parse_read_options(shlex.split(in_shell_syntax(printed[0]))[1:]) == {"drop_lines": lines}
    with pytest.raises(li.LinealError, match=r"drop_lines=\{'FILE': \[2\]\}"):
        li.read("**/*.csv", drop_lines=[2])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("count", [2, 3, 4, 5, 30])
@pytest.mark.parametrize(
    "labels",
    [
        ["Average", "Max"],
        ["Mean"],
        ["Mean", "SD"],
        ["Min", "Max", "Average"],
        ["Median", "Min", "Max", "Range", "N"],
    ],
)
def test_statistics_at_the_foot_are_all_named_however_short_the_table(suffix, count, labels):
    numbers = np.array([[i + 1, i * 7 % 11 + 2] for i in range(count)])
    statistics = {"Average": np.mean, "Mean": np.mean, "Median": np.median, "SD": np.std, "Min": np.min, "Max": np.max}
    statistics |= {"Range": np.ptp, "N": len}
    foot = [[label, *(round(float(statistics[label](each)), 2) for each in numbers.T)] for label in labels]
    rows = [["g", "x", "y"], *([f"p{i}", *row] for i, row in enumerate(numbers.tolist())), *foot]
    path = saved(exports.delimited(rows)) if suffix == "csv" else exports.workbook("a.xlsx", rows)
    drop, keep = remedies(path)
    assert drop == {"drop_lines": list(range(count + 2, len(rows) + 1))}
    assert len(li.read(path, **drop)) == count
    assert len(li.read(path, **keep)) == count + len(labels)


def test_a_maximum_under_the_average_of_a_long_table_is_named_with_it():
    rows = "".join(f"p{i},{i}\n" for i in range(1001))
    assert remedies(saved(f"g,y\n{rows}Average,500\nMax,1000\n"))[0] == {"drop_lines": [1003, 1004]}
    path = saved(f"g,y\n{rows}Mean,500\nMin,0\nMax,1000\nRange,1000\nN,1001\n")
    assert remedies(path)[0] == {"drop_lines": list(range(1003, 1008))}


def test_a_person_called_max_is_not_named_with_the_average():
    assert remedies(saved("g,x,y\nAnn,1,8\nBen,2,3\nMax,6,4\nAverage,3,5\n"))[0] == {"drop_lines": [5]}


@pytest.mark.parametrize(
    "rows",
    [
        "Min,1 Average,2 Max,3",
        "Low,1 Average,2 Max,3",
        "Off,0 Low,1 Average,5 Max,9",
        "Low,1 High,3 Average,2 Max,4",
        "Poor,1 Good,3 Average,2",
        "Ann,1 Ben,3 Max,3",
    ],
)
def test_levels_that_are_named_like_statistics_are_data(rows):
    assert len(li.read(saved("\n".join(["g,y", *rows.split(), ""])))) == len(rows.split())


def test_a_chance_sum_in_a_short_table_is_data():
    assert len(li.read(saved("x,y,note\n1,2,\n2,3,late\n3,5,\n"))) == 3

import bz2
import gzip
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lineal as li
from lineal.data.files import text

FILES = Path(__file__).parent / "files"
STUDY = pd.DataFrame(
    {
        "score": [3.5, 4.25, np.nan, 6, 1234.5, 2],
        "n": [1, 2, np.nan, 4, 5, 6],
        "town": ["Zürich", "None", None, "Köln", "None", "Köln"],
        "day": pd.date_range("2024-01-12", periods=6),
    }
)
CLEAN = STUDY.to_csv(index=False)


def assert_is_study(table):
    table = table[STUDY.columns].reset_index(drop=True).astype({"day": STUDY.day.dtype})
    pd.testing.assert_frame_equal(table, STUDY)


@pytest.fixture(params=["by csv", "by arrow"])
def saved(request, tmp_path, monkeypatch):
    """Saves a file, to be split by each of the two splitters."""
    if request.param == "by csv":
        monkeypatch.setattr(text.TextTable, "_by_arrow", lambda *_: None)

    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("suffix", ["sav", "dta", "xpt", "sas7bdat", "rds", "RData"])
def test_files_written_by_r(suffix):
    assert_is_study(li.read(FILES / f"study.{suffix}"))


@pytest.mark.parametrize("name", ["rownames.dat", "european.csv"])
def test_text_written_by_r(name):
    table = li.read(FILES / name)
    assert_is_study(table)
    assert list(table.index) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_workbooks(suffix):
    assert_is_study(li.read(FILES / f"study.{suffix}", sheet="Data"))
    assert li.read(FILES / f"study.{suffix}", sheet=2).attrs["assumed"]["skip"] == 2
    with pytest.warns(li.LinealWarning, match="'Read me', 'Data'"):
        li.read(FILES / f"study.{suffix}")


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
def test_arrow_formats(tmp_path, suffix):
    getattr(STUDY, f"to_{suffix}")(tmp_path / f"study.{suffix}")
    assert_is_study(li.read(tmp_path / f"study.{suffix}"))


@pytest.mark.parametrize("name", ["study.sav", "study.dta", "labelled.rds"])
def test_value_labels(name):
    table = li.read(FILES / name)
    assert list(table.arm.cat.categories) == ["placebo", "low", "high"]
    assert table.arm.cat.codes.tolist() == [2, 0, 1, -1, 0, 2]
    assert table.rating.tolist() == [1, 4, 7, 2, 5, 3]
    assert table.attrs["labels"] == {"score": "Test score", "arm": "Treatment arm"}
    forced = li.read(FILES / name, labels={"rating": True, "arm": False}, na={"rating": [2]})
    assert list(forced.rating.cat.categories) == ["never", "3", "4", "5", "always"]
    assert forced.arm.sum() == 10


def test_r_types():
    table = li.read(FILES / "study.rds")
    assert list(table.arm.cat.categories) == ["placebo", "low", "high"]
    assert table.done.tolist()[:3] == [True, pd.NA, False]
    assert table["at"][1] == pd.Timestamp("2024-01-12 08:30:01")
    with pytest.raises(li.LinealError, match="'study', 'mtcars'"):
        li.read(FILES / "two.RData")
    assert li.read(FILES / "two.RData", sheet="mtcars").loc["Valiant", "mpg"] == 18.1


def test_a_data_frame_is_found_behind_models_and_other_objects():
    assert li.read(FILES / "models.RData").to_dict("list") == {"x": [1, 2, 3], "y": [2, 4, 5]}


def test_an_r_object_that_cannot_be_parsed_is_not_called_damage(saved):
    with pytest.raises(li.LinealError, match="saveRDS") as caught:
        li.read(FILES / "ascii.RData")
    assert "cut short" not in str(caught.value)
    unpacked = gzip.decompress((FILES / "models.RData").read_bytes())
    for size in (100, len(unpacked) // 2, len(unpacked) - 3):
        with pytest.raises(li.LinealError, match="cut short"):
            li.read(saved(unpacked[:size], "a.RData"))


MESS = {
    "clean": CLEAN,
    "european": STUDY.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y").replace("1234", "1.234"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "spaced thousands": CLEAN.replace("1234.5", "1\u00a0234.5"),
    "full width": CLEAN.replace("4.25", "４．２５"),
    "currency": CLEAN.replace("3.5", "$3.50"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "mac": CLEAN.replace("\n", "\r"),
    "windows twice": CLEAN.replace("\n", "\r\r\n"),
    "title": "Pilot study, wave 2, spring, draft\n\nN:,6,,\n,,,\n" + CLEAN,
    "notes": CLEAN + "\nSource: made up\n",
    "empty rows and columns": "".join(f",{line},\n,,,,,\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , ").replace("Köln", '"Köln"'),
    "missing marks": CLEAN.replace("\n,,,", "\n-,n/a,NA,"),
    "american": STUDY.to_csv(index=False, date_format="%m/%d/%y"),
    "month names": STUDY.to_csv(index=False, date_format="%d-%b-%Y"),
    "pandas index": STUDY.to_csv(),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": STUDY.to_string(index=False).replace("NaN None", "NaN   NA").replace("NaN   None", "NaN     NA"),
}


@pytest.mark.parametrize("mess", MESS)
def test_ordinary_mess_gives_the_clean_table(saved, mess):
    table = li.read(saved(MESS[mess]))
    assert list(table.columns) == list(STUDY.columns)
    assert_is_study(table)
    table.iloc[0, 0] = 0


def test_compressed_files(saved, tmp_path):
    for suffix, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        assert_is_study(li.read(saved(module.compress(CLEAN.encode()), f"data.csv.{suffix}")))
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.write(FILES / "study.sav", "study.sav")
    assert_is_study(li.read(tmp_path / "data.zip"))


@pytest.mark.parametrize(("sep", "late"), [(",", "2.5"), (";", "2,5"), ("\t", "2,5")])
def test_a_decimal_far_down(saved, sep, late):
    rows = [f"{i}{sep}{i % 7}" for i in range(30_000)]
    assert li.read(saved("\n".join([f"id{sep}x", *rows, f"30000{sep}{late}"])))["x"].iloc[-1] == 2.5


def test_small_oddities(saved):
    assert li.read(saved("score\n3,1\n4\n5,25\n"))["score"].tolist() == [3.1, 4, 5.25]
    assert li.read(saved("town\nNew York\nSan Jose\nRome\n"))["town"].tolist() == ["New York", "San Jose", "Rome"]
    assert list(li.read(saved("land,2019,2020\nA,1,2\nB,3,5\n")).columns) == ["land", "2019", "2020"]
    assert li.read(saved('a,b\n1,"two\nlines"\n2,x\n'))["b"][0] == "two\nlines"
    assert li.read(saved("id,x\n9007199254740993,1\n,2\n"))["id"][0] == 9007199254740993
    assert li.read(saved("zip,x\n01234,-8\n99999,2\n"), text=["zip"], na=[-8]).fillna(0).to_numpy().tolist()[0] == [
        "01234",
        0,
    ]


@pytest.mark.parametrize("sep", " \t")
@pytest.mark.parametrize(
    ("content", "index", "values"),
    [
        ('"x"\n"1" 0.5\n"2" 0.7\n"3" 0.9\n', [1, 2, 3], [0.5, 0.7, 0.9]),
        ("x\n1 0.5\n2 0.7\n3 0.9\n", [1, 2, 3], [0.5, 0.7, 0.9]),
        ('"x"\n"a" 0.5\n"b" 0.7\n', ["a", "b"], [0.5, 0.7]),
        ('"x"\n"a" "u"\n"b" "v"\n', ["a", "b"], ["u", "v"]),
    ],
)
def test_one_column_with_row_names_as_r_writes_it(saved, content, index, values, sep):
    table = li.read(saved(content.replace(" ", sep), "one.txt"))
    assert table.to_dict("list") == {"x": values}
    assert table.index.tolist() == index


def test_a_number_before_a_word_is_no_row_name(saved):
    assert li.read(saved("dose\n1 mg\n2 mg\n3 mg\n", "a.txt"))["dose"].tolist() == ["1 mg", "2 mg", "3 mg"]


@pytest.mark.parametrize("sep", "\t,; ")
@pytest.mark.parametrize("plain_rows", [0, 500])
def test_quotation_marks_after_a_backslash_as_r_writes_them(saved, sep, plain_rows):
    lines = ['"a"|"y"', *['"b"|0'] * plain_rows, r'"say \"hi\""|1', '"b"|2', r'"5\" x"|3', r'"6\""|4']
    table = li.read(saved("\n".join(lines).replace("|", sep), "a.txt"))
    assert table["a"].tolist()[plain_rows:] == ['say "hi"', "b", '5" x', '6"']


def test_a_backslash_in_ordinary_quoting_is_kept(saved):
    cells = ["C:\\a, b\\", 'say \\"hi\\"', "c"]
    assert li.read(saved(pd.DataFrame({"a": cells, "y": [1, 2, 4]}).to_csv(index=False)))["a"].tolist() == cells


TABLE = "g,x,y\na,1,2\nb,2,3\na,4,1\nb,3,5\na,2,2\n"


@pytest.mark.parametrize(
    ("content", "words", "remedy", "rows"),
    [
        (TABLE + "b,1,2,3\na,1,1\n", "line 7 has 4 fields", {"drop_lines": [7]}, 6),
        (TABLE + "b,1", "line 7 has 2 fields.*cut short", {"fill": True}, 6),
        (TABLE + 'b,1,"2\na,1,1\n', "line 7 has a quotation mark", {"drop_lines": [7]}, 6),
        (TABLE + TABLE, "line 7 looks like the header again", {"drop_lines": [7]}, 10),
        (TABLE + "Total,12,13\n", "line 7 .*totals", {"drop_lines": [7]}, 5),
        (TABLE + ",12,13\n", "line 7 .*totals", {"keep_lines": [7]}, 6),
        (TABLE.replace("y\n", "y\n,cm,kg\n"), "line 2 .*units", {"drop_lines": [2]}, 5),
        (TABLE.removeprefix("g,x,y\n"), "line 1 looks like data", {"header": False}, 5),
    ],
)
def test_a_doubt_about_the_layout_stops_the_read_and_can_be_settled(saved, content, words, remedy, rows):
    with pytest.raises(li.LinealError, match=words) as caught:
        li.read(saved(content))
    assert f"{next(iter(remedy))}=" in str(caught.value)
    assert len(li.read(saved(content), **remedy)) == rows


@pytest.mark.parametrize(
    ("content", "name", "words"),
    [
        (b"", "a.csv", "empty"),
        (b"x,y\n", "a.csv", "no rows"),
        (b"<!DOCTYPE html><p>Sign in", "a.csv", "web page"),
        (CLEAN, "a.xlsx", "format='text'"),
        ((FILES / "study.sav").read_bytes(), "a.csv", "format='sav'"),
        (gzip.compress(CLEAN.encode())[:-20], "a.csv.gz", "cut short"),
        *(((FILES / f"study.{s}").read_bytes()[:-90], f"a.{s}", "cut short") for s in ("sav", "xlsx", "rds")),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_broken_files_are_named(saved, content, name, words):
    with pytest.raises(li.LinealError, match=words):
        li.read(saved(content, name))


def test_a_model_reads_only_its_columns_and_says_how(saved):
    path = saved("y;x;z;d\n1,5;1;3;01/02/2024\n2,5;2;1;03/04/2024\n2;4;1;01/02/2024\n5;5;7;01/02/2024\n")
    fit = li.lm("y ~ x", path)
    assert "Read data.csv with sep=';', decimal=','." in repr(fit)
    assert list(fit.update(". ~ . + z").coef.index) == ["(Intercept)", "x", "z"]
    with pytest.raises(li.LinealError, match="Did you mean 'z'"):
        li.lm("y ~ Z", path)

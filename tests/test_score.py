"""Scoring scales: the arithmetic, the limits, labelled items, and the file that the command writes."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from typer.testing import CliRunner

import lineal as li
from lineal.cli.commands import app

pytestmark = pytest.mark.usefixtures("in_scratch")

NAN = np.nan
FIVE = {1: "never", 2: "rarely", 3: "sometimes", 4: "often", 5: "always"}
ENDS = {1: "never", 5: "always"}


def answers():
    return pd.DataFrame({"a": [1, 2, NAN, NAN], "b": [4, 4, 2, NAN], "c": [2, NAN, NAN, NAN]}, index=list("wxyz"))


def spss(values, labels, **settings):
    table = pd.DataFrame({"a": values, "b": [2.0, 3.0, 4.0]})
    pyreadstat.write_sav(table, "in.sav", variable_value_labels={"a": labels, "b": FIVE}, **settings)
    return "in.sav"


def run(*arguments):
    return CliRunner().invoke(app, ["score", *arguments], catch_exceptions=False).output


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [11 / 3, NAN, NAN, NAN]),
        ({"least": 1}, [11 / 3, 4, 2, NAN]),
        ({"least": 0.6}, [11 / 3, 4, NAN, NAN]),
        ({"least": {"s": 2}, "method": "sum"}, [11, 12, NAN, NAN]),
    ],
)
def test_scores_need_enough_answers_and_sums_are_prorated(options, expected):
    data = answers()
    scored = li.score(data, {"s": ["-a", "b", "c"]}, limits=(1, 5), **options)
    np.testing.assert_allclose(scored["s"], expected)
    pd.testing.assert_frame_equal(scored.drop(columns="s"), data)
    assert "s" not in data


@pytest.mark.parametrize(
    ("scales", "options", "message"),
    [
        ({"s": ["-a", "b"]}, {}, "Reversing 'a' needs"),
        (
            {"s": ["a", "b"]},
            {"limits": (1, 3)},
            r"'b' has 4, outside the limits 1 to 3, in 2 rows \(the first is row w",
        ),
        ({"s": ["a", "b"]}, {"limits": (5, 1)}, "lowest and then the highest"),
        ({"s": ["a", "b"]}, {"limits": {"t": (1, 5)}}, "names 't'"),
        ({"s": ["a", "b"]}, {"least": 3}, "has 2 items"),
        ({"s": ["a", "b"]}, {"least": 1.0}, "one answer or all"),
        ({"s": ["a", "-a"]}, {}, "twice"),
        ({"s": ["a", "-B"]}, {}, "Did you mean 'b'"),
        ({"c": ["a", "b"]}, {}, "column 'c' already"),
        ({"s": "a"}, {}, "list of columns"),
        (["a", "b"], {}, "Give a dict"),
    ],
)
def test_mistakes_are_named(scales, options, message):
    with pytest.raises(li.LinealError, match=message):
        li.score(answers(), scales, **options)


def test_a_usual_missing_code_is_refused_even_without_limits():
    with pytest.raises(li.LinealError, match="'a' has 99 among answers from 1 to 2"):
        li.score(answers().fillna(99), {"s": ["a", "b"]})


def test_scoring_again_changes_nothing():
    once = li.score(answers(), {"s": ["a", "b"]})
    pd.testing.assert_frame_equal(li.score(once, {"s": ["a", "b"]}), once)


def test_a_name_may_begin_with_a_minus():
    scales = {"plain": ["-x"], "turned": ["--x"]}
    assert li.score(pd.DataFrame({"-x": [2]}), scales, limits=(1, 5)).iloc[0].tolist() == [2, 2, 4]
    both = pd.DataFrame({"-x": [2], "x": [1]})
    with pytest.raises(li.LinealError, match="backticks"):
        li.score(both, scales, limits=(1, 5))
    assert li.score(both, {"s": ["`-x`"], "t": ["-`x`"]}, limits=(1, 5)).iloc[0].tolist() == [2, 1, 2, 5]


@pytest.mark.parametrize("labels", [FIVE, ENDS, FIVE | {9: "Don't know", -1: "Refused"}, ENDS | {9: "Don't know"}])
@pytest.mark.parametrize("use_labels", [None, False, True])
def test_limits_come_from_the_labels_and_not_from_the_answers(labels, use_labels):
    data = li.read(spss([2.0, 3.0, 3.0], labels), labels=use_labels)
    data.to_parquet("saved.parquet")
    for source in (data, "saved.parquet"):
        assert li.score(source, {"s": ["-a"]})["s"].tolist() == [4, 3, 3]


@pytest.mark.parametrize("labels", [FIVE, ENDS])
@pytest.mark.parametrize(
    ("code", "label"), [(9, "Don't know"), (-1, "Refused"), (9, "Weet niet"), (-1, "Geweigerd"), (6, "No opinion")]
)
def test_a_code_for_no_answer_is_neither_an_answer_nor_a_limit(labels, code, label):
    path = spss([2.0, 3.0, code], labels | {code: label})
    with warnings.catch_warnings(action="ignore"), pytest.raises(li.LinealError, match=label):
        li.score(li.read(path), {"s": ["-a", "b"]})
    assert li.score(li.read(path, na=[label]), {"s": ["-a", "b"]}, least=1)["s"].tolist() == [3, 3, 4]


def test_items_whose_labels_disagree_raise_a_doubt():
    path = spss([2.0, 3.0, 3.0], FIVE | {6: "Weet niet"})
    with pytest.warns(li.LinealWarning, match="1 to 5 for 'b', 1 to 6 for 'a'"):
        li.score(path, {"s": ["-a", "b"]})
    with pytest.warns(li.LinealWarning, match="'b' is reversed within 1 to 7"):
        li.score(path, {"s": ["-b"]}, limits=(1, 7))


def test_the_data_keep_their_labels_doubts_and_type():
    with pytest.warns(li.LinealWarning):
        data = li.read(spss([2.0, 3.0, 9.0], ENDS | {9: "Refused"}, column_labels={"b": "Bravery"}))
    scored = li.score(data, {"s": ["-b"]})
    assert (scored.attrs["labels"], scored["b"].dtype) == ({"b": "Bravery"}, data["b"].dtype)
    with pytest.raises(li.LinealError, match="Refused"):
        li.lm("s ~ a", scored)
    assert scored.attrs["call"] == "li.score(li.read('in.sav'), {'s': ['-b']})"

    for table in (pl.from_pandas(answers()), pa.table(answers().reset_index(drop=True)), dict(answers())):
        scored = li.score(table, {"s": ["a", "b"]})
        assert type(scored) is type(table)
        assert li.describe(scored, "s").tidy()[["n", "mean"]].to_numpy().tolist() == [[2, 2.75]]


def test_each_imputation_is_scored():
    scored = li.score(li.imputed([answers().fillna(1), answers().fillna(3)]), {"s": ["-a", "b"]}, limits=(1, 5))
    assert [scored.complete(number)["s"].tolist() for number in (1, 2)] == [[4.5, 4, 3.5, 3], [4.5, 4, 2.5, 3]]


def test_only_the_observed_answers_of_imputed_data_are_held_to_the_limits():
    data = li.imputed([answers().fillna(0.5), answers().fillna(5.5)])
    assert li.score(data, {"s": ["-a"]}, limits=(1, 5)).complete(2)["s"].tolist() == [5, 4, 0.5, 0.5]
    with pytest.raises(li.LinealError, match="'b' has 4"):
        li.score(data, {"s": ["b"]}, limits=(1, 3))


def test_a_scale_goes_straight_into_a_pooled_model():
    people = li.dataset("bfi")[["A1", "A2", "A3", "age"]][:150]
    data = li.imputed([people.fillna(2), people.fillna(5)])
    scored = li.score(data, {"agree": ["-A1", "A2", "A3"]}, limits=(1, 6))
    each = [li.lm("agree ~ age", scored.complete(number)).coef for number in (1, 2)]
    np.testing.assert_allclose(li.lm("agree ~ age", scored).coef, np.mean(each, axis=0))


def test_the_command_keeps_all_that_an_spss_file_holds():
    settings = {"missing_ranges": {"a": [9]}, "column_labels": {"a": "Anger"}, "variable_format": {"a": "F1.0"}}
    path = spss([2.0, 3.0, 9.0], ENDS | {9: "Weet niet"}, note="Wave 1", **settings)
    assert "s: 2 of 3 rows" in run(path, "s=-a,b", "-o", "out.sav")
    (old, old_about), (new, new_about) = (pyreadstat.read_sav(name, user_missing=True) for name in (path, "out.sav"))
    pd.testing.assert_frame_equal(new, old.assign(s=[3, 3, NAN]))
    for key in ("variable_value_labels", "missing_ranges", "notes"):
        assert getattr(new_about, key) == getattr(old_about, key)
    assert (new_about.column_labels[0], new_about.original_variable_types["a"]) == ("Anger", "F1.0")
    with pytest.raises(li.LinealError, match="a data file that was read"):
        run(path, "s=-a,b", "-o", "./in.sav")


@pytest.mark.parametrize("name", ["out.dta", "out.parquet"])
def test_the_command_carries_labels_to_other_formats(name):
    run(spss([2.0, 3.0, 4.0], ENDS, column_labels={"a": "Anger"}), "s=-a,b", "--method", "sum", "-o", name)
    scored = li.score(name, {"t": ["-a", "-b"]})
    assert (scored["s"].tolist(), scored["t"].tolist()) == ([6, 6, 6], [4, 3, 2])
    assert (scored.attrs["labels"], scored["b"].tolist()) == ({"a": "Anger"}, ["rarely", "sometimes", "often"])


def test_the_command_copies_a_text_file_as_it_was_typed(tmp_path):
    (tmp_path / "in.csv").write_text("id;pay;a;b\n007;1,50;1;2\n008;2,25;-9;4\n")
    run("in.csv", "s=a,b", "--limits", "1,5", "--least", "s=1", "-r", "na=-9", "-o", "out.csv")
    assert (tmp_path / "out.csv").read_text() == "id;pay;a;b;s\n007;1,50;1;2;1,5\n008;2,25;-9;4;4,0\n"


def test_the_command_keeps_marks_of_missing_and_names_the_lines_that_it_leaves_out(tmp_path):
    (tmp_path / "in.csv").write_text("Wave 1\n\na,b,why\n1,2,N/A\nNA,4,NULL\n")
    assert "Wave 1" in run("in.csv", "s=a,b", "-o", "out.csv")
    assert (tmp_path / "out.csv").read_text() == "a,b,why,s\n1,2,N/A,1.5\nNA,4,NULL,\n"


def test_the_command_refuses_names_that_spss_takes_for_one():
    with pytest.raises(li.LinealError, match="'a', 'A' clash"):
        run(spss([2.0, 3.0, 4.0], ENDS), "A=a,b", "-o", "out.sav")


def test_statas_missing_codes_are_not_merged_in_silence():
    table = pd.DataFrame({"a": [1.0, "r", 2.0], "b": [2.0, 3.0, 4.0]})
    pyreadstat.write_dta(table, "in.dta", missing_user_values={"a": ["r"]})
    with pytest.warns(li.LinealWarning, match="declares missing"):
        run("in.dta", "s=a,b", "-o", "out.sav")

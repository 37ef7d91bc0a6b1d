"""The tables that papers have: table_one, crosstab, and the layouts of table."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from oracle import assert_as_r

import lineal as li


def cells(result):
    return {row[0]: row[1:] for row in csv.reader(io.StringIO(result.to_csv()))}


@pytest.mark.parametrize(("name", "column"), [("means", "m"), ("medians", "z"), ("counts", "e")])
def test_table_ones_summaries_are_rs(d, name, column):
    rows = li.table_one(d, ["m", "z", "e"], by="a", median="z").tidy()
    assert_as_r(rows[rows["variable"] == column], "tables", name)


@pytest.mark.parametrize("by", ["a", "b"])
def test_table_ones_comparisons_are_rs(d, by):
    table = li.table_one(d, ["m", "z", "e", "flag"], by=by, median="z", tests=True, smd=True)
    assert_as_r(table.tidy().drop_duplicates("variable"), "tables", f"compared by {by}")


def test_percentages_leave_out_missing_values_and_rows_without_a_group_are_counted():
    data = pd.DataFrame({"v": ["p", "p", "q", None, "q", "p"], "g": ["a", "a", "a", "a", "b", None]})
    table = li.table_one(data, by="g")
    first = table.tidy().iloc[0]
    assert (first["n"], first["missing"], first["percent"]) == (2, 1, pytest.approx(200 / 3))
    assert "1 row without a group was left out." in table.notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tests": True}, "no groups"),
        ({"by": "y"}, "Name a column of categories"),
        ({"median": "z"}, "Add it to the columns"),
        ({"median": "x", "categorical": "x"}, "Choose one"),
    ],
)
def test_table_one_refuses(d, options, message):
    with pytest.raises(li.LinealError, match=message):
        li.table_one(d, ["x"], **options)


def test_a_crosstab_is_rs(d):
    table = li.crosstab("~ a + b", d)
    assert_as_r(table.tidy(), "tables", "crosstab")
    assert_as_r(table.glance(), "tables", "crosstab test")
    assert_as_r(li.crosstab("~ a + e", d).glance(), "tables", "sparse crosstab test")
    assert "Total    68  56.7    52  43.3       120  100.0" in repr(table)


def test_pairs_have_cohens_d(d):
    assert_as_r(li.emmeans(li.lm("y ~ a + x", d), "a").pairs().tidy(), "tables", "cohens d")


def test_the_full_layout_has_b_se_beta_the_interval_and_p(d):
    fit = li.lm("y ~ x + b + poly(z, 2)", d)
    rows = cells(li.table(fit, layout="full", digits=3))
    own = fit.tidy().set_index("term").loc["x"]
    beta = own["estimate"] * d["x"].std() / d["y"].std()
    interval = f"[{own['conf_low']:.3f}, {own['conf_high']:.3f}]"
    assert rows["x"] == [f"{own['estimate']:.3f}", f"{own['std_error']:.3f}", f"{beta:.3f}", interval, "< .001"]
    assert [row[2] for name, row in rows.items() if name.startswith("z")] == ["", ""], "a basis has no β"
    assert "Factors are not rescaled" in repr(li.table(fit, layout="full"))


def test_a_table_of_steps_has_the_change_in_r_squared(d):
    gain = li.lm("y ~ x + a", d).glance()["r_squared"] - li.lm("y ~ x", d).glance()["r_squared"]
    assert f"{gain.item():.3f}".lstrip("0") in cells(li.table(li.hierarchical("y", ["x", "a"], d)))["ΔR²"]


def test_the_correlation_matrix_has_means_and_sds_in_memory_or_streamed(d, tmp_path):
    d.to_csv(tmp_path / "a.csv", index=False)
    for data in (d, str(tmp_path / "a*.csv")):
        page = li.correlate(data, ["x", "m", "z"]).to_markdown()
        line = next(line for line in page.splitlines() if line.startswith("| 2. m")).replace("|", "").replace("−", "-")
        np.testing.assert_allclose([float(word) for word in line.split()[2:4]], [d.m.mean(), d.m.std()], atol=0.005)


def test_fits_by_reml_are_compared_by_ml(d):
    fit = li.gls("y ~ x + z", d, variance=li.var_ident("a"))
    by_ml = li.gls(fit.formula, d, variance=li.var_ident("a"), method="ML")
    assert cells(li.table(li.lm("y ~ x", d), fit))["AIC"][2] == f"{by_ml.aic:.1f}"
    assert cells(li.table(fit))["AIC"][0] == f"{fit.aic:.1f}"

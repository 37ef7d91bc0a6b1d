import numpy as np
import pandas as pd
import pytest
from oracle import assert_as_r, cases

import lineal as li

COLUMNS = ["x", "k", "m", "y", "y2"]


def test_descriptives_are_psychs(d):
    assert_as_r(li.describe(d, COLUMNS).tidy(), "describe", "describe")
    assert_as_r(li.describe(d, "m", by="a").tidy(), "describe", "by")


@pytest.mark.parametrize("n", [1, 2, 5, 6, 101])
def test_order_statistics_against_their_definitions(rng, n):
    x = rng.integers(0, 9, n) ** 2
    row = li.describe(x).tidy().iloc[0]
    assert row["mad"] == pytest.approx(1.4826 * np.median(np.abs(x - np.median(x))))
    assert row["variance_ml"] == pytest.approx(x.var())
    assert np.isnan(row["mode"]) if len(set(x)) == n else row["mode"] == np.bincount(x).argmax()


def test_categories_and_missing_patterns(d):
    d.loc[:2, "a"] = None
    described = li.describe(d, by="b")
    shares = described.categories.query("variable == 'a'").set_index(["b", "level"])["percent"]
    expected = 100 * d.groupby("b")["a"].value_counts(normalize=True)
    assert shares.to_dict() == pytest.approx(expected.to_dict())
    assert described.missing_patterns[["missing", "n"]].to_numpy().tolist() == [
        ["", 114],
        ["m", 3],
        ["a", 2],
        ["a, m", 1],
    ]
    assert "114 of 120 rows are complete" in repr(described)


@pytest.mark.parametrize("case", [case for case in cases("describe", "cor ") if " " in case])
def test_correlations_are_rs(d, case):
    method, rows = case.split()
    assert_as_r(li.correlate(d, COLUMNS, method=method, rows=rows).tidy(), "describe", f"cor {case}")


def test_correlation_tests_and_covariances(d):
    result = li.correlate(d[[*COLUMNS, "a"]])
    assert_as_r(result.tidy(), "describe", "cor test")
    assert_as_r({"covariance": result.covariance}, "describe", "covariance")
    assert "not numeric: 'a'" in repr(result)
    for method in cases("describe", "adjust "):
        assert_as_r(li.correlate(d, COLUMNS, adjust=method).tidy(), "describe", f"adjust {method}")


def test_a_huge_offset_does_not_disturb_correlations(d):
    moved = li.correlate(d[["k", "m"]].assign(k=d.k + 1e15)).matrix
    pd.testing.assert_frame_equal(moved, li.correlate(d[["k", "m"]]).matrix, rtol=1e-10)


def test_partial_correlations_are_ppcors(d):
    for method in ("pearson", "spearman"):
        assert_as_r(li.partial_cor(d, COLUMNS, method=method).tidy(), "describe", f"partial {method}")
    assert_as_r({"matrix": li.partial_cor(d, COLUMNS, semi=True).matrix}, "describe", "semipartial")
    assert_as_r(li.partial_cor(d, ["y", "y2"], given=["a", "z"], semi=True).tidy(), "describe", "given")


def test_mahalanobis_and_dummy_codes(d):
    assert_as_r(li.mahalanobis(d, COLUMNS).tidy().head(6), "describe", "mahalanobis")
    coded = li.dummy_code({"g": ["b", None, "a"], "h": ["u", "v", "u"]})
    assert coded.fillna(-1).to_dict("list") == {
        "g_a": [0, -1, 1],
        "g_b": [1, -1, 0],
        "h_u": [1, 0, 1],
        "h_v": [0, 1, 0],
    }


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda d: li.correlate(d.assign(x=2)), "'x' is constant"),
        (lambda d: li.correlate(d, ["x", "a"]), "'a' needs numbers"),
        (lambda d: li.correlate(d[:2], ["x", "y"]), "at least 3"),
        (lambda d: li.correlate(d.assign(x=1 / d.k)), "'x' is infinite"),
        (
            lambda d: li.partial_cor(d.assign(s=d.x + d.z), ["s", "y"], given=["x", "z"]),
            "'s' is determined by 'x', 'z'",
        ),
        (lambda d: li.mahalanobis(d.assign(s=d.x + d.z), ["x", "y", "z", "s"]), "'s' is determined by 'x', 'z'"),
        (lambda d: li.partial_cor(d[5:9], COLUMNS), "4 complete rows"),
        (lambda d: li.describe(d, by="A"), "Did you mean 'a'"),
    ],
)
def test_bad_input_is_named(d, call, words):
    with pytest.raises(li.LinealError, match=words):
        call(d)


def test_complete_data_has_one_pattern():
    assert li.describe(li.dataset("mtcars")).missing_patterns.to_numpy().tolist() == [["", 32, 100]]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda d: li.correlate(d, COLUMNS).plot("pairs", cluster=False), "cluster=.*heatmap"),
        (lambda d: li.describe(d).plot("box", ["x", "a"]), "box plot needs numbers, and 'a'"),
        (lambda d: li.partial_cor(d, ["x", "y"], semi=True), "semi=True.*given="),
        (lambda d: li.partial_cor(d, COLUMNS, given=[]), "given= names no column"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(d, call, words):
    with pytest.raises(li.LinealError, match=words):
        call(d)


def test_a_heatmap_is_clustered_unless_told_not_to_be():
    names = ["mpg", "wt", "drat", "disp"]
    correlations = li.correlate(li.dataset("mtcars"), names)

    def order(**options):
        return [label.get_text() for label in correlations.plot(**options).axes[0].get_yticklabels()]

    assert order(cluster=False) == names
    assert order() == order(cluster=True) != names


@pytest.mark.parametrize("dtype", ["bool", "boolean", "object"])
@pytest.mark.parametrize("by", [None, "b"])
def test_booleans_are_described_as_zeros_and_ones(d, dtype, by):
    d["high"] = (d.x > d.x.quantile(0.7)).astype(dtype)
    if dtype != "bool":
        d.loc[:4, "high"] = None
    described = li.describe(d, "high", by=by)
    as_numbers = li.describe(d.astype({"high": "Float64"}), "high", by=by)
    pd.testing.assert_frame_equal(described.tidy(), as_numbers.tidy())
    assert set(described.categories["level"]) == {"FALSE", "TRUE"}


def test_streamed_booleans_are_described_as_zeros_and_ones(d, tmp_path):
    d["high"] = d.x > d.x.quantile(0.7)
    d[:50].to_parquet(tmp_path / "1.parquet")
    d[50:].to_parquet(tmp_path / "2.parquet")
    streamed = li.describe(tmp_path / "*.parquet", "high", by="b").tidy()
    assert streamed["mean"].tolist() == pytest.approx(d.groupby("b")["high"].mean().tolist())


@pytest.mark.parametrize("analysis", [li.describe, li.correlate])
def test_booleans_are_in_pairs_plots(d, analysis):
    figure = analysis(d[["x", "y"]].assign(high=d.z > d.z.median())).plot("pairs")
    assert "high" in [axes.get_ylabel() for axes in figure.axes]


def test_a_pairs_plot_draws_every_column_that_was_correlated(d):
    data = d[["x", "y"]].assign(grade=pd.Categorical(d.a, ordered=True))
    data.attrs["labels"] = {"x": "Score", "y": "Score"}
    figure = li.correlate(data, method="spearman").plot("pairs")
    assert {axes.get_xlabel() for axes in figure.axes} == {"", "x", "y", "grade"}


@pytest.mark.parametrize("name", ["n", "range", "variable"])
def test_a_streamed_group_may_have_the_name_of_a_statistic(d, tmp_path, name):
    d[["x", "b"]].rename(columns={"b": name}).to_parquet(tmp_path / "1.parquet")
    described = li.describe(tmp_path / "*.parquet", by=name).tidy()
    assert described[f"{name}_"].tolist() == ["u", "v"]
    assert described["n"].sum() == len(d)


def test_streamed_rows_without_any_group_are_refused(d, tmp_path):
    d[["x"]].assign(g=np.nan).to_parquet(tmp_path / "1.parquet")
    with pytest.raises(li.LinealError, match="missing its group in g"):
        li.describe(tmp_path / "*.parquet", by="g")


@pytest.mark.parametrize(
    ("analysis", "columns", "words"),
    [
        (li.describe, {"x": [1, 2, np.inf]}, "infinite values"),
        (li.describe, {"x": [*map(str, range(30)), "none"]}, "described as categories"),
        (li.correlate, {"x": [1, 2, 4, None, None, None], "y": [None, None, None, 1, 3, 2]}, "correlation is NaN"),
    ],
)
def test_warnings_reach_the_saved_table(analysis, columns, words):
    with pytest.warns(li.LinealWarning, match=words):
        assert words in analysis(pd.DataFrame(columns)).to_html()


@pytest.mark.parametrize("adjust", ["holm", "bonferroni", "fdr"])
@pytest.mark.parametrize("given", [None, "a"])
def test_both_orders_of_a_semipartial_pair_are_one_test(d, adjust, given):
    partial, semi = (
        li.partial_cor(d, ["x", "z", "y", "y2"], given=given, semi=semi, adjust=adjust).tidy() for semi in (False, True)
    )
    p_values = semi.set_index(["x", "y"])["p_value"]
    for x, y, p_value in partial[["x", "y", "p_value"]].to_numpy():
        assert [p_values[x, y], p_values[y, x]] == pytest.approx([p_value, p_value], rel=1e-12)

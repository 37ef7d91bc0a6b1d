"""The routes through the rows agree with each other and with exact arithmetic."""

import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import lineal as li
from lineal.models.core.capabilities import LeastSquares
from lineal.numerics.linalg import implicit_matrix, row_summary
from lineal.numerics.runtime import progress


@pytest.fixture
def large(rng):
    n = 6000
    data = pd.DataFrame({"a": rng.integers(0, 12, n), "b": rng.integers(0, 8, n), "w": rng.integers(0, 4, n)})
    data = data.assign(x=rng.normal(3, 1, n), z=np.sort(rng.normal(size=n)), site=rng.integers(0, 40, n))
    data["y"] = data.x * data.a / 5 + data.z + rng.normal(size=n)
    data.loc[::50, "x"] = np.nan
    return data.astype({"a": "category", "b": "category"}).query("not (a == 0 and b == 1)")


def exact_solution(matrix, y):
    rows = [[Fraction(value) for value in row] for row in np.column_stack([matrix, y]).tolist()]
    size = matrix.shape[1]
    normal = [[sum(row[i] * row[j] for row in rows) for j in range(size + 1)] for i in range(size)]
    for i in range(size):
        normal[i] = [value / normal[i][i] for value in normal[i]]
        for j in set(range(size)) - {i}:
            normal[j] = [a - normal[j][i] * b for a, b in zip(normal[j], normal[i], strict=True)]
    return np.array([float(row[-1]) for row in normal])


@pytest.mark.parametrize("options", [{}, {"weights": "w", "vcov": "HC3"}, {"cluster": "site"}])
@pytest.mark.parametrize(
    "formula", ["y ~ a * b + x", "y ~ 0 + a * x + b:poly(z, 2)", "y ~ ordered(a) + b + I(x + z) + x + z"]
)
def test_cross_products_agree_with_qr(large, monkeypatch, formula, options):
    monkeypatch.setattr(implicit_matrix, "BLOCK_CELLS", 1)
    quick = li.lm(formula, large, **options)
    monkeypatch.setattr(row_summary, "_CROSS_PRODUCT_ERROR", 0)
    careful = li.lm(formula, large, **options)
    assert [fit.capability(LeastSquares).solution.summary.by_qr for fit in (quick, careful)] == [False, True]
    pd.testing.assert_frame_equal(quick.tidy(), careful.tidy(), rtol=1e-8, atol=1e-11)


def test_the_thread_count_changes_no_bit(large, monkeypatch):
    monkeypatch.setattr(implicit_matrix, "BLOCK_CELLS", 1)
    tables = []
    for threads in "13":
        monkeypatch.setenv("LINEAL_THREADS", threads)
        tables.append(li.lm("y ~ a + x * z", large, vcov="HC1").tidy())
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_blas_has_one_thread_within_a_call_and_its_own_number_after(d):
    def threads(_=None):
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    fit = li.lm("y ~ x", d)
    with threadpool_limits(2, "blas"):
        assert li.bootstrap(fit, n=2, statistic=threads).tidy()["estimate"][0] == 1
        with pytest.raises(li.LinealError):
            li.lm("y ~ nothing", d)
        assert threads() == 2


def test_whole_weights_are_repeated_rows(large):
    weighted = li.lm("y ~ a + x", large, weights="w")
    repeated = li.lm("y ~ a + x", large.loc[large.index.repeat(large.w)])
    np.testing.assert_allclose([*weighted.coef, weighted.deviance], [*repeated.coef, repeated.deviance], rtol=1e-10)


@pytest.mark.parametrize("copies", [1, 400])
@pytest.mark.parametrize("noise", [1e-5, 1, 1e7])
def test_ill_conditioned_polynomials_match_exact_arithmetic(rng, noise, copies):
    x = np.arange(10.0, 40)
    data = pd.DataFrame({"x": x, "y": np.polyval(np.ones(7), x) + noise * rng.normal(size=30)})
    fit = li.lm("y ~ poly(x, 6, raw = TRUE)", pd.concat([data] * copies))
    np.testing.assert_allclose(fit.coef, exact_solution(np.vander(x, 7, increasing=True), data.y), rtol=1e-11)


@pytest.mark.parametrize("n", [40, 40_000])
def test_a_timestamp_is_as_good_as_its_offset_from_the_start(rng, n):
    data = pd.DataFrame({"x": rng.integers(0, 60, n) * 1.0, "g": rng.choice(["a", "b"], n), "y": rng.normal(size=n)})
    stamped = data.assign(x=data.x + 1.7e9)
    for formula in ("y ~ x + g", "y ~ 0 + g + x", "y ~ x * g"):
        near, far = li.lm(formula, data, vcov="HC1"), li.lm(formula, stamped, vcov="HC1")
        slopes = near.tidy()["term"].str.startswith("x")
        pd.testing.assert_frame_equal(near.tidy()[slopes], far.tidy()[slopes], rtol=1e-5)
        pd.testing.assert_frame_equal(near.predict(data[:5]), far.predict(stamped[:5]), rtol=1e-5, atol=1e-7)


def test_a_near_perfect_fit_has_the_right_residual_sum_of_squares(rng):
    x, noise = rng.integers(0, 1000, 50_000) * 1.0, rng.integers(-4, 5, 50_000) * 2.0**-30
    plain = li.lm("y ~ x", {"x": x, "y": noise})
    assert li.lm("y ~ x", {"x": x, "y": 3 * x + noise}).deviance == pytest.approx(plain.deviance, rel=1e-10, abs=0)


@pytest.mark.parametrize("n", [50, 50_000])
def test_a_total_stored_in_single_precision_is_aliased(rng, n):
    a, b, y = rng.normal(20, 5, (3, n)).astype("float32")
    assert li.lm("y ~ a + b + total", {"a": a, "b": b, "total": a + b, "y": y}).coef.isna().tolist() == [0, 0, 0, 1]


def test_units_only_rescale_the_coefficients(d):
    plain, scaled = (li.lm("y ~ x * z + a", each).tidy() for each in (d, d.assign(x=d.x * 1e40, z=d.z * 1e-60)))
    np.testing.assert_allclose(plain["statistic"], scaled["statistic"], rtol=1e-9)


@pytest.mark.parametrize("formula", ["y ~ I(x * 1e-320)", "y ~ I(x * 1e-170)", "I((x > 0) - 1e308) ~ x"])
def test_numbers_that_cannot_be_squared_are_refused(d, formula):
    with pytest.raises(li.LinealError, match="Rescale"):
        li.lm(formula, d)


@pytest.mark.parametrize("in_quarto", [False, True])
def test_a_notebook_shows_progress_unless_quarto_is_rendering_it(in_quarto, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_BAR", -1)
    monkeypatch.setenv("QUARTO_FIG_WIDTH" if in_quarto else "ANOTHER", "7")
    assert list(progress.with_progress(range(3), 3, "Counting")) == [0, 1, 2]
    assert ("Counting" in capsys.readouterr().err) is not in_quarto

"""Partial and semipartial correlations."""

from typing import Literal, get_args

import numpy as np

from lineal.analysis.describe.coefficients import SYMBOLS
from lineal.analysis.describe.correlations import Correlations, adjustment_notes
from lineal.analysis.describe.residualise import residualise
from lineal.analysis.describe.selection import column_names, complete_cases, numeric_columns, select_columns
from lineal.data.columns import Numeric
from lineal.data.frame import Frame
from lineal.data.inputs import Data
from lineal.errors import LinealError, require_choice, require_proportion
from lineal.formula.design import build_design
from lineal.formula.labels import named
from lineal.formula.model_frame import model_frame
from lineal.formula.syntax import quoted
from lineal.numerics.arrays import Array, column_norms
from lineal.numerics.descriptive.correlation import correlation_test, fisher_interval, fisher_variance
from lineal.numerics.descriptive.ranks import ranked
from lineal.numerics.distributions.multiplicity import ADJUSTMENTS, Adjustment, adjusted
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.least_squares import Solution
from lineal.numerics.linalg.triangular import invert_upper
from lineal.options import Names
from lineal.prose import say, series

PartialMethod = Literal["pearson", "spearman"]


def partial_cor(
    data: Data,
    columns: Names = None,
    *,
    given: Names = None,
    semi: bool = False,
    method: PartialMethod = "pearson",
    adjust: Adjustment = "none",
    level: float = 0.95,
) -> Correlations:
    """Correlate each pair on the complete rows, holding the other columns fixed, or only those `given`.

    With `semi`, only `y` is residualised. Either way the p-value is that of y's coefficient in the regression of x.
    Both orders of a pair share it, so `adjust` counts them as one test.

    >>> li.partial_cor(li.dataset("nlschools"), ["lang", "SES"], given="IQ").apa()
    'lang and SES: partial r(2284) = .22, 95% CI [.18, .25], p < .001.'
    """
    require_choice("method", method, get_args(PartialMethod))
    require_choice("adjust", adjust, ADJUSTMENTS)
    require_proportion("level", level)
    covariates = column_names(given)
    frame, names = select_columns(data, columns, besides=covariates)
    values, notes = numeric_columns(frame, names, named_by_user=columns is not None, ranks=method == "spearman")
    names = list(values)
    if given is not None and not covariates:
        raise LinealError("given= names no column. Name those to hold fixed, or use correlate to hold none.")
    if semi and given is None and len(names) == 2:
        raise LinealError(
            "semi=True adjusts y for the other columns, and there are none. Add columns, or name them in given=."
        )

    complete = complete_cases(frame, values, {name: frame.column(name) for name in covariates})
    if complete is not None and len(complete) == 0:
        raise LinealError("No row is complete in all the columns. Name fewer.")

    matrix = _covariates_and_columns(frame, covariates, list(values.values()), complete, method)
    solution = residualise(matrix, names, covariates, full_rank=given is None)
    n = matrix.n_rows

    if semi:  # The order within a pair matters.
        x, y = np.nonzero(~np.eye(len(names), dtype=bool))
    else:
        x, y = np.triu_indices(len(names), 1)
    if given is None:
        r, x_rss = _given_the_other_columns(solution, x, y)
        n_controlled = len(names) - 2
        controlled = "all the other columns"
    else:
        r, x_rss = _given_the_covariates(solution, x, y)
        n_controlled = solution.rank - 1
        controlled = series([named(name, frame.labels) for name in covariates])

    df = np.full(len(r), n - 2 - n_controlled)
    statistic, p_value = correlation_test(r, df)
    variance = fisher_variance(method, n - n_controlled)
    if semi:
        total_sums_of_squares = column_norms(solution.summary.root[1:, -len(names) :]) ** 2
        r, variance = _semipartial(r, variance, residual_share=x_rss / total_sums_of_squares[x])
        kind = "semipartial"
        notes.append(say("Variable y is adjusted for {}, and variable x is not.", controlled))
    else:
        kind = "partial"
        notes.append(say("Each pair is adjusted for {}.", controlled))
    low, high = fisher_interval(r, variance, level)

    if complete is not None:
        notes.append(f"{frame.n_rows - n:,} incomplete rows dropped.")
    return Correlations(
        title=f"{method.capitalize()} {kind} correlations",
        symbol=f"{kind} {SYMBOLS[method]}",
        frame=frame,
        names=names,
        pairs=(x, y),
        figures={
            "estimate": r,
            "n": np.full(len(r), n),
            "statistic": statistic,
            "df": df,
            "p_value": _adjusted_by_pair(p_value, x, y, adjust),
            "conf_low": low,
            "conf_high": high,
        },
        level=level,
        notes=frame.reading_note + notes + adjustment_notes(adjust),
    )


def _adjusted_by_pair(p_values: Array, x: Array, y: Array, adjust: Adjustment) -> Array:
    """Adjust the p-values for the number of unordered pairs."""
    if adjust == "none":
        return p_values
    n_columns = y.max() + 1
    pair_codes = np.minimum(x, y) * n_columns + np.maximum(x, y)
    _, first_rows, pair_of_row = np.unique(pair_codes, return_index=True, return_inverse=True)
    return np.asarray(adjusted(p_values[first_rows], adjust)[pair_of_row])


def _covariates_and_columns(
    frame: Frame, covariates: list[str], columns: list[Array], rows: Array | None, method: PartialMethod
) -> ImplicitMatrix:
    """Return the covariates' design matrix followed by the columns. Spearman's method ranks all that are numbers."""
    terms = [quoted(name) for name in covariates] or ["1"]
    model = model_frame("~ " + " + ".join(terms), frame, within=rows)
    variables = dict(model.variables)
    if method == "spearman":
        columns = [_ranks_among(column, model.positions) for column in columns]
        for node, variable in model.variables.items():
            if isinstance(variable, Numeric) and variable.kind != "logical":
                variables[node] = Numeric(_ranks_among(variable.values, model.positions))
    design_matrix = build_design(model).matrix(variables, model.n_rows, rows)
    return design_matrix.with_columns(columns)


def _ranks_among(values: Array, rows: Array) -> Array:
    """Rank the values in the given rows, and leave the other rows missing."""
    ranks, _ = ranked(values[rows])
    column = np.full(len(values), np.nan)
    column[rows] = ranks
    return column


def _given_the_other_columns(solution: Solution, x: Array, y: Array) -> tuple[Array, Array]:
    """Return each pair's partial correlation, and the residual sum of squares of its x on the columns outside it."""
    inverse_root = invert_upper(solution.residual_root)
    precision = inverse_root @ inverse_root.T
    r = -precision[x, y] / np.sqrt(precision[x, x] * precision[y, y])
    # 1 / precision[x, x] is the residual sum of squares with y among the predictors, which takes a share r² from it.
    x_rss = 1 / (precision[x, x] * (1 - r**2))
    return r, x_rss


def _given_the_covariates(solution: Solution, x: Array, y: Array) -> tuple[Array, Array]:
    """Return each pair's partial correlation, and the residual sum of squares of its x on the covariates."""
    unit_columns = solution.residual_root / np.sqrt(solution.rss)
    correlations = np.clip(unit_columns.T @ unit_columns, -1, 1)
    return correlations[x, y], solution.rss[x]


def _semipartial(partial: Array, variance: Array, residual_share: Array) -> tuple[Array, Array]:
    """Turn partial correlations, and the variance of their Fisher z, into those of semipartial correlations.

    `residual_share` is 1 − R² for x on what is held fixed. The variance is Aloe and Becker's (2012).
    """
    r = partial * np.sqrt(residual_share)
    r_squared_without_y = 1 - residual_share
    r_squared_with_y = r_squared_without_y + r**2
    variance_of_r = variance * ((1 - r_squared_with_y) ** 2 + r_squared_without_y * (1 - r_squared_without_y))
    # Fisher's z has the slope 1 / (1 − r²).
    variance_of_z = variance_of_r / np.maximum(1 - r**2, 1e-300) ** 2
    return r, variance_of_z

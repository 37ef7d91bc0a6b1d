"""Partial and semipartial correlations."""

import numpy as np

from lineal.analysis.describe.correlate import SYMBOLS, Correlations
from lineal.analysis.describe.residual_scatter import residual_scatter
from lineal.analysis.describe.selection import Names, as_list, chosen, numeric_columns, shared_rows
from lineal.data.columns import Numeric
from lineal.data.inputs import Data
from lineal.errors import LinealError, require_choice, require_proportion
from lineal.formula.design import build_design
from lineal.formula.model_frame import model_frame
from lineal.formula.syntax import quoted
from lineal.numerics.arrays import Array, column_norms
from lineal.numerics.descriptive.correlation import correlation_test, fisher_interval, fisher_variance
from lineal.numerics.descriptive.ranks import ranked
from lineal.numerics.distributions.multiplicity import ADJUSTMENTS, adjusted
from lineal.numerics.linalg.triangular import invert_upper


def partial_cor(
    data: Data,
    columns: Names = None,
    *,
    given: Names = None,
    semi: bool = False,
    method: str = "pearson",
    adjust: str = "none",
    level: float = 0.95,
) -> Correlations:
    """Correlate each pair on the complete rows, holding the other columns fixed, or only those `given`.

    With `semi`, only `y` is residualised. Either way the p-value is that of y's coefficient in the regression of x.

    >>> li.partial_cor(li.dataset("nlschools"), ["lang", "SES"], given="IQ").apa()
    'lang and SES: partial r(2284) = .22, 95% CI [.18, .25], p < .001.'
    """
    require_choice("method", method, ("pearson", "spearman"))
    require_choice("adjust", adjust, ADJUSTMENTS)
    require_proportion("level", level)
    covariates = as_list(given)
    frame, names = chosen(data, columns, covariates)
    found, notes = numeric_columns(frame, names, named=columns is not None, ranks=method == "spearman")
    rows = shared_rows(frame, found, {name: frame.column(name) for name in covariates})
    if rows is not None and not len(rows):
        raise LinealError("No row is complete in all the columns. Name fewer.")
    model = model_frame("~ " + (" + ".join(map(quoted, covariates)) or "1"), frame, within=rows)
    variables, values, names = dict(model.variables), list(found.values()), list(found)
    if method == "spearman":
        values = [_ranks_among(column, model.positions) for column in values]
        variables |= {
            k: Numeric(_ranks_among(v.values, model.positions))
            for k, v in variables.items()
            if isinstance(v, Numeric) and v.kind != "logical"
        }
    matrix = build_design(model).matrix(variables, model.n_rows, rows).with_columns(values)
    solution = residual_scatter(matrix, names, covariates, invertible=given is None)

    count, n = len(names), model.n_rows
    x, y = np.nonzero(~np.eye(count, dtype=bool)) if semi else np.triu_indices(count, 1)
    total = column_norms(solution.summary.root[1:, -count:]) ** 2
    if given is None:
        inverse = invert_upper(solution.residual_root)
        precision, controlled = inverse @ inverse.T, count - 2
        r = -precision[x, y] / np.sqrt(precision[x, x] * precision[y, y])
        unexplained = 1 / (precision[x, x] * (1 - r**2) * total[x])
    else:
        unit, controlled = solution.residual_root / np.sqrt(solution.rss), solution.rank - 1
        r, unexplained = np.clip(unit.T @ unit, -1, 1)[x, y], (solution.rss / total)[x]
    df = np.full(len(r), n - 2 - controlled)
    statistic, p_value = correlation_test(r, df)
    variance = fisher_variance(method, n - controlled)
    if semi:
        # Aloe and Becker's (2012) variance, from the R² of x without and with y.
        r = r * np.sqrt(unexplained)
        without, with_y = 1 - unexplained, 1 - unexplained + r**2
        variance = variance * ((1 - with_y) ** 2 + without * (1 - without)) / np.maximum(1 - r**2, 1e-300) ** 2
    low, high = fisher_interval(r, variance, level)
    figures = {"estimate": r, "n": np.full(len(r), n), "statistic": statistic, "df": df}
    figures |= {"p_value": adjusted(p_value, adjust), "conf_low": low, "conf_high": high}
    held = ", ".join(covariates) if given is not None else "all the other columns"
    notes.append(f"y is adjusted for {held}; x is not." if semi else f"Each pair is adjusted for {held}.")
    notes += [f"{frame.n_rows - n:,} incomplete rows dropped."] if rows is not None else []
    notes += [f"P-values, but not intervals, are {ADJUSTMENTS[adjust]}."] if adjust != "none" else []
    kind = "semipartial" if semi else "partial"
    title = f"{method.capitalize()} {kind} correlations"
    return Correlations(
        title, f"{kind} {SYMBOLS[method]}", frame, names, (x, y), figures, level, frame.reading_note + notes
    )


def _ranks_among(values: Array, rows: Array) -> Array:
    ranks = np.full(len(values), np.nan)
    ranks[rows] = ranked(values[rows])[0]
    return ranks

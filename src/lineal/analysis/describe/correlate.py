"""Correlations between all pairs of columns."""

from collections.abc import Callable
from functools import partial
from typing import Literal, get_args

import numpy as np

from lineal.analysis.describe.coefficients import (
    SYMBOLS,
    PairTests,
    kendall_tests,
    pearson_matrices,
    spearman_tests,
)
from lineal.analysis.describe.correlations import Correlations, adjustment_notes
from lineal.analysis.describe.pooled_correlations import pooled_correlations
from lineal.analysis.describe.selection import (
    complete_cases,
    numeric_columns,
    require_variation,
    select_columns,
)
from lineal.analysis.describe.streamed_correlations import streamed_pearson_matrices
from lineal.data.imputed import Imputed
from lineal.data.inputs import Data, as_source
from lineal.data.streams.source import needs_memory
from lineal.errors import LinealError, require_choice, require_proportion, warn
from lineal.numerics.arrays import Array, present
from lineal.numerics.descriptive.correlation import CorrelationMethod, fisher_interval, fisher_variance
from lineal.numerics.descriptive.moments import Moments
from lineal.numerics.distributions.multiplicity import ADJUSTMENTS, Adjustment, adjusted
from lineal.options import Names

Rows = Literal["pairwise", "complete"]

MOST_CORRELATED = 3_000


def correlate(
    data: Data,
    columns: Names = None,
    *,
    method: CorrelationMethod = "pearson",
    rows: Rows = "pairwise",
    adjust: Adjustment = "none",
    level: float = 0.95,
) -> Correlations:
    """Correlate each pair of numeric columns by the "pearson", "spearman" or "kendall" method.

    With `rows="pairwise"` each pair uses all the rows that it has, and with "complete" only the rows that have every
    column. `adjust` corrects the p-values for their number, by "holm", "bonferroni" or "fdr". Those of imputed data are
    pooled on Fisher's z scale.

    >>> li.correlate(li.dataset("mtcars"), ["mpg", "wt"]).apa()
    'mpg and wt: r(30) = −.87, 95% CI [−.93, −.74], p < .001.'
    """
    require_choice("method", method, SYMBOLS)
    require_choice("rows", rows, get_args(Rows))
    require_choice("adjust", adjust, ADJUSTMENTS)
    require_proportion("level", level)
    if isinstance(data, Imputed):
        of_copy = partial(correlate, columns=columns, method=method, rows=rows, level=level)
        return pooled_correlations(data, of_copy, method, adjust)
    source = as_source(data)
    if source is not None and method != "pearson":
        raise needs_memory("A rank correlation")

    frame, names = select_columns(source or data, columns)
    if len(names) > MOST_CORRELATED:
        raise LinealError(
            f"{len(names):,} columns are too many to correlate (the limit is {MOST_CORRELATED:,}). Name fewer."
        )
    values, notes = numeric_columns(frame, names, named_by_user=columns is not None, ranks=method != "pearson")
    names = list(values)

    covariances: Array | None
    summaries: Callable[[], tuple[Array, Array]]
    if source is not None:
        means, matrices = streamed_pearson_matrices(source, values, listwise=rows == "complete")
        counts, covariances, correlations = matrices
        summaries = partial(_known_summaries, means, covariances)
        tests = PairTests.of_matrices(correlations, counts)
    else:
        complete = complete_cases(frame, values)
        if rows == "complete" and complete is not None:
            notes.append(f"{frame.n_rows - len(complete):,} incomplete rows dropped.")
            values = {name: column[complete] for name, column in values.items()}
        is_complete = rows == "complete" or complete is None
        tests, covariances = _correlate_in_memory(values, method, is_complete=is_complete)
        summaries = partial(_means_and_sds, list(values.values()))

    x, y = np.triu_indices(len(names), 1)
    is_undefined = np.isnan(tests.estimate)
    if is_undefined.any():
        pair = is_undefined.argmax()
        doubt = (
            f"'{names[x[pair]]}' and '{names[y[pair]]}' share too few rows, or one is constant on those,"
            " so their correlation is NaN."
        )
        warn(doubt)
        notes.append(doubt)

    low, high = fisher_interval(tests.estimate, fisher_variance(method, tests.n), level)
    return Correlations(
        title=f"{method.capitalize()} correlations",
        symbol=SYMBOLS[method],
        frame=frame,
        names=names,
        pairs=(x, y),
        figures={
            "estimate": tests.estimate,
            "n": tests.n,
            "statistic": tests.statistic,
            "df": tests.df,
            "p_value": adjusted(tests.p_value, adjust),
            "conf_low": low,
            "conf_high": high,
        },
        level=level,
        notes=frame.reading_note + notes + adjustment_notes(adjust),
        covariances=covariances,
        summaries=summaries,
    )


def _known_summaries(means: Array, covariances: Array) -> tuple[Array, Array]:
    return means, np.sqrt(covariances.diagonal())


def _means_and_sds(columns: list[Array]) -> tuple[Array, Array]:
    moments = [Moments.of(present(values.astype(float, copy=False))) for values in columns]
    return np.array([each.mean for each in moments]), np.sqrt([each.variance for each in moments])


def _correlate_in_memory(
    values: dict[str, Array], method: CorrelationMethod, *, is_complete: bool
) -> tuple[PairTests, Array | None]:
    """Return the test of each pair, and for Pearson's method the covariance matrix."""
    for name, column in values.items():
        require_variation(name, column)
        # Complete rows have been checked for infinite values already, but a pair may use other rows too.
        if not is_complete and np.isinf(column).any():
            raise LinealError(f"'{name}' has infinite values. Drop or recode them.")

    columns = list(values.values())
    if method == "kendall":
        return kendall_tests(columns), None
    if method == "spearman":
        return spearman_tests(columns, is_complete=is_complete), None
    counts, covariances, correlations = pearson_matrices(columns, is_complete=is_complete)
    return PairTests.of_matrices(correlations, counts), covariances

"""Correlations of imputed data, which are pooled on Fisher's z scale."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lineal.analysis.describe.correlations import Correlations, adjustment_notes
from lineal.data.frame import Frame
from lineal.data.imputed import Imputed
from lineal.data.stacked import StackedFrame
from lineal.errors import LinealError, warnings_noted
from lineal.formula.imputed_rows import pooling_note
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.correlation import CorrelationMethod, fisher_variance
from lineal.numerics.distributions.multiplicity import Adjustment, adjusted
from lineal.numerics.distributions.pooling import Pooled
from lineal.numerics.distributions.tails import t_critical, t_p_value
from lineal.prose import say


def pooled_correlations(
    data: Imputed, of_copy: Callable[[Frame], Correlations], method: CorrelationMethod, adjust: Adjustment
) -> Correlations:
    """Pool each imputation's unadjusted correlations. A pair that is the same in them all keeps its own test."""
    with warnings_noted():
        copies = [of_copy(frame) for frame in data.frames]
    first = copies[0]
    if any(copy.names != first.names for copy in copies):
        raise LinealError("The imputations differ in which columns are numeric. Name the columns to correlate.")
    estimates, sizes = (np.array([copy.figures[key] for copy in copies]) for key in ("estimate", "n"))
    with np.errstate(divide="ignore", invalid="ignore"):
        # The variance of z is known, so complete data would have infinite degrees of freedom.
        pooled = Pooled.of(np.arctanh(estimates), np.sqrt(fisher_variance(method, sizes)), np.inf)
        statistic = pooled.estimate / pooled.error
        margin = t_critical(first.level, pooled.df) * pooled.error
        figures = {
            "estimate": np.tanh(pooled.estimate),
            "n": sizes.mean(axis=0).round().astype(int),
            "statistic": statistic,
            "df": pooled.df,
            "p_value": t_p_value(statistic, pooled.df),
            "conf_low": np.tanh(pooled.estimate - margin),
            "conf_high": np.tanh(pooled.estimate + margin),
        }
    is_constant = (estimates == estimates[0]).all(axis=0)
    figures = {key: np.where(is_constant, first.figures[key], values) for key, values in figures.items()}
    figures["p_value"] = adjusted(figures["p_value"], adjust)
    figures["fmi"] = np.where(is_constant, 0.0, pooled.fmi)

    counts = {name: int(np.count_nonzero(data.filled_rows(name))) for name in first.names}
    pooling = pooling_note(data, {name: count for name, count in counts.items() if count}, first.frame.labels)
    notes = [*first.notes, pooling, say("Correlations are pooled on Fisher's z scale."), *adjustment_notes(adjust)]
    covariances = [copy.covariances for copy in copies if copy.covariances is not None]
    return replace(
        first,
        frame=StackedFrame(data),
        figures=figures,
        notes=notes,
        covariances=np.mean(covariances, axis=0) if covariances else None,
        summaries=lambda: _means_and_sds(copies),
    )


def _means_and_sds(copies: list[Correlations]) -> tuple[Array, Array]:
    means, sds = zip(*(copy.summaries() for copy in copies if copy.summaries is not None), strict=True)
    return np.mean(means, axis=0), np.sqrt(np.mean(np.square(sds), axis=0))

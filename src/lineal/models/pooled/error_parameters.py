"""The variance function and the correlations of a gls, pooled over the imputations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from lineal.display.blocks import Block
from lineal.display.tabulate import tabulate
from lineal.errors import LinealError
from lineal.numerics.distributions.pooling import Pooled
from lineal.numerics.distributions.tails import t_critical
from lineal.prose import either, paper_only, say

_FIGURES = ["estimate", "conf_low", "conf_high"]


def variance_parameters(fits: Sequence[Any]) -> pd.DataFrame:
    """Average the parameters of the variance function."""
    tables = _alike([fit.variance_parameters for fit in fits])
    return tables[0].assign(estimate=np.mean([table["estimate"] for table in tables], axis=0))


def correlations(fits: Sequence[Any], *, level: float = 0.95) -> pd.DataFrame:
    """Pool the errors' correlations on Fisher's z scale, on which each imputation's interval is Wald's."""
    tables = _alike([fit.correlations(level=level) for fit in fits])
    estimates, highs = (np.arctanh([table[key] for table in tables]) for key in ("estimate", "conf_high"))
    pooled = Pooled.of(estimates, (highs - estimates) / t_critical(level, np.inf), np.inf)
    margin = t_critical(level, pooled.df) * pooled.error
    return tables[0].assign(
        estimate=np.tanh(pooled.estimate),
        conf_low=np.tanh(pooled.estimate - margin),
        conf_high=np.tanh(pooled.estimate + margin),
    )


def _alike(tables: list[pd.DataFrame]) -> list[pd.DataFrame]:
    keys = [table.drop(columns=_FIGURES, errors="ignore") for table in tables]
    if not all(each.equals(keys[0]) for each in keys):
        raise LinealError("The imputations have different times or groups for the errors. Look at each of fit.fits.")
    return tables


def error_tables(fits: Sequence[Any]) -> list[Block]:
    """Return the tables of whichever of these the model has."""
    first = fits[0]
    headings = {"term": paper_only("Parameter"), "first": "Time", "second": "With", "lag": "Lag"}
    tables: list[Block] = []
    try:
        if callable(getattr(type(first), "correlations", None)):
            title = either("Correlation of the errors:", say("correlations of the errors"))
            columns: dict[str, Any] = {str(name): values for name, values in correlations(fits).items()}
            if "term" in columns:
                columns["term"] = [either("rho", "ρ")]
            tables.append(tabulate(columns, headings, meanings={"estimate": "bounded"}, title=title))
        if hasattr(type(first), "variance_parameters") and len(first.variance_parameters):
            title = either("Variance function:", say("parameters of the variance function"))
            tables.append(tabulate(variance_parameters(fits), headings, title=title))
    except LinealError:  # A summary can do without them, and asking for them gives the reason.
        return tables
    return tables

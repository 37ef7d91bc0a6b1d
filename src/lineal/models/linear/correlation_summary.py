"""The errors' estimated correlations, as figures, as a table and in a sentence."""

import math
from typing import Any

import numpy as np

from lineal.display import apa
from lineal.display.blocks import Table
from lineal.display.columns import Column, Numbers, Words
from lineal.display.statements import Statement
from lineal.display.tabulate import tabulate
from lineal.display.tidy import records
from lineal.errors import require_proportion
from lineal.formula.labels import Labels, named_variable
from lineal.models.linear.correlation_fitting import CorrelatedFit
from lineal.numerics.arrays import row_norms
from lineal.numerics.correlated.autoregressive import Autoregressive
from lineal.numerics.distributions.tails import t_critical
from lineal.prose import Text, either, paper_only, say

_DIFFERENCE = 1e-6


def estimated_correlations(fit: CorrelatedFit, level: float) -> dict[str, Any]:
    """Return each correlation, with the delta method's interval for its Fisher's z."""
    require_proportion("level", level)
    structure = fit.series.structure
    estimates = structure.correlations(fit.parameters)
    steps = _DIFFERENCE * np.eye(structure.size)
    changes = [
        structure.correlations(fit.parameters + step) - structure.correlations(fit.parameters - step) for step in steps
    ]
    errors = row_norms(np.transpose(changes) @ fit.uncertainty.root[: structure.size] / (2 * _DIFFERENCE))
    if structure.is_at_bound(fit.parameters):
        estimates = np.zeros(structure.size)
        errors = np.full(structure.size, np.nan)
    margins = t_critical(level, math.inf) * errors / (1 - estimates**2)
    lows = np.tanh(np.arctanh(estimates) - margins)
    highs = np.tanh(np.arctanh(estimates) + margins)
    names: dict[str, list[Any]]
    if isinstance(structure, Autoregressive):
        names = {"term": ["rho"], "lag": [structure.lag]}
        lows = lows if structure.is_discrete else np.maximum(lows, 0)
    else:
        firsts, seconds = ([fit.series.time_names[time] for time in times] for times in structure.pairs)
        names = {"first": firsts, "second": seconds}
    return {**names, "estimate": estimates, "conf_low": lows, "conf_high": highs}


def correlation_table(fit: CorrelatedFit, labels: Labels) -> Table:
    """Return ρ with its interval, or the lower triangle of the correlations."""
    correlations = estimated_correlations(fit, 0.95)
    title = either("Correlation of the errors:", say("correlations of the errors"))
    time = named_variable(fit.series.correlation.time, labels)
    if fit.series.correlation.kind == "ar1":
        (lag,) = correlations.pop("lag")
        correlations["term"] = [either("rho", "ρ")]
        note = say("ρ is the correlation of errors {}.", _at_lag(fit, lag, labels))
        return tabulate(
            correlations,
            {"term": paper_only("Parameter")},
            meanings={"estimate": "bounded"},
            title=title,
            notes=[note],
        )
    names = fit.series.time_names
    matrix = np.full((len(names), len(names)), np.nan)
    matrix[np.triu_indices(len(names), 1)] = correlations["estimate"]
    columns: list[Column] = [Words(time, [apa.level_name(name) for name in names[1:]])]
    for name, values in zip(names[:-1], matrix, strict=False):
        columns.append(Numbers(apa.level_name(name), values[1:].tolist(), "bounded"))
    return Table(columns, title, [])


def _at_lag(fit: CorrelatedFit, lag: float, labels: Labels) -> Text:
    """Return the words for a lag, with its unit if it has one."""
    distance = apa.exact(float(f"{lag:.6g}"))
    time = named_variable(fit.series.correlation.time, labels)
    unit = fit.series.time_unit
    if not unit:
        return say("at a lag of {} in {}", distance, time)
    return say("at a lag of {} {} in {}", distance, unit.removesuffix("s") if lag == 1 else unit, time)


def correlation_statements(fit: CorrelatedFit, labels: Labels, level: float) -> list[Statement]:
    """Return a finding on ρ, or on the range of the correlations."""
    rows = records(estimated_correlations(fit, level))
    row = rows[0]
    if len(rows) > 1:
        values = [each["estimate"] for each in rows]
        figures = say("from {} to {}", apa.bounded(min(values)), apa.bounded(max(values)))
        return [Statement(say("The errors' correlations between times ranged {}.", figures), figures, ["correlation"])]
    figures = say("ρ = {}", apa.bounded(row["estimate"]))
    if not math.isnan(row["conf_low"]):
        figures += say(", {}", apa.interval(row["conf_low"], row["conf_high"], level, unit=True))
    which = _at_lag(fit, row["lag"], labels) if "lag" in row else say("at the two times")
    return [Statement(say("The correlation of the errors {} was {}.", which, figures), figures, ["correlation", "rho"])]

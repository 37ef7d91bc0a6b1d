"""Multivariate tests of a model's terms."""

import math
from typing import Any

import numpy as np

from lineal.analysis.inference.anova_table import Anova
from lineal.analysis.inference.term_tests import TYPE_NAMES, checked_type, coded_for, term_hypotheses, type_note
from lineal.display import apa
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, require_choice
from lineal.models.linear.multivariate import MultivariateModel
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import f_p_value
from lineal.numerics.linalg.least_squares import alias_floors
from lineal.numerics.linalg.triangular import invert_upper

_SYMBOLS = {"Pillai": "Pillai's V", "Wilks": "Wilks' Λ", "Hotelling-Lawley": "Hotelling's T", "Roy": "Roy's root"}


def manova(fit: Any, *, type: int | str = 1, test: str = "Pillai", coding: str = "sum") -> Anova:
    """Test each term on all the responses of lm("cbind(y1, y2) ~ ..."). `type` and `coding` are as in `anova`.

    `test` is "Pillai", "Wilks", "Hotelling-Lawley" or "Roy". The F is on `df_tested` and `df_residual`.

    >>> li.manova(li.lm("cbind(Sepal.Length, Petal.Width) ~ Species", li.dataset("iris"))).apa("Species")
    "F(4, 294) = 63.85, p < .001, Pillai's V = 0.93"
    """
    kind, test = checked_type(type), {name.lower(): name for name in _SYMBOLS}.get(test.lower(), test)
    require_choice("test", test, _SYMBOLS)
    if not isinstance(fit, MultivariateModel):
        raise LinealError("manova takes a fit with several responses: lm('cbind(y1, y2) ~ ...'). For one, use anova.")
    if fit.vcov_kind != "classical":
        raise LinealError(
            "manova's tests have no robust form. Refit without vcov= and cluster=, or test each of fit.models."
        )
    coded = coded_for(fit, kind, coding)
    solution = coded.solution
    if len(
        lost := np.flatnonzero(
            np.abs(solution.residual_root.diagonal()) <= alias_floors(solution.summary, solution.responses)
        )
    ):
        raise LinealError(
            f"The response '{list(fit.models)[lost[0]]}' is determined by the predictors and the other responses, or "
            "there are too few rows. Leave it out."
        )
    hypotheses, whitened = term_hypotheses(coded, kind), solution.effects @ invert_upper(solution.residual_root)
    # The squared singular values are the eigenvalues of E⁻¹H.
    rows = [
        (
            _statistic(test, np.linalg.svdvals(h.tested.T @ whitened) ** 2, whitened.shape[1], h.df, fit.df_residual)
            if h.df
            else (math.nan,) * 4
        )
        for h in hypotheses
    ]
    value, statistic, above, below = np.array(rows).reshape(-1, 4).T
    columns = {
        "term": [h.term for h in hypotheses],
        "df": [h.df for h in hypotheses],
        "value": value,
        "statistic": statistic,
    }
    table = tidy_frame(
        columns | {"df_tested": above, "df_residual": below, "p_value": f_p_value(statistic, above, below)}
    )
    notes = [
        type_note(kind, coding, fit),
        *(["Roy's F is an upper bound, so its p-value is a lower one."] * (test == "Roy")),
        *fit.notes(),
    ]
    effect = {h.term: f", {_SYMBOLS[test]} = {apa.value(v)}" for h, v in zip(hypotheses, value, strict=True)}
    headings = {"value": test, "statistic": "approx F", "df_tested": "num Df", "df_residual": "den Df"}
    return Anova(f"MANOVA, Type {TYPE_NAMES[kind]}: {fit.formula}", table, "F", below, notes, headings, effect)


def _statistic(test: str, roots: Array, p: int, q: int, error_df: int) -> tuple[float, float, float, float]:
    """For p responses and a hypothesis of q degrees of freedom: the value, its F, and that F's degrees of freedom."""
    s, larger = min(p, q), max(p, q)
    if test == "Pillai":
        value, above, below = (roots / (1 + roots)).sum(), s * larger, s * (error_df - p + s)
        return value, value / (s - value) * below / above, above, below
    if test == "Wilks":  # Rao's approximation
        power = math.sqrt((p * p * q * q - 4) / (p * p + q * q - 5)) if p * p + q * q > 5 else 1
        value, rao = 1 / np.prod(1 + roots), (error_df - (p - q + 1) / 2) * power - (p * q - 2) / 2
        return value, (value ** (-1 / power) - 1) * rao / (p * q), p * q, rao
    if test == "Roy":
        return roots.max(), roots.max() * (error_df - larger + q) / larger, larger, error_df - larger + q
    below = s * (error_df - p - 1) + 2
    return roots.sum(), roots.sum() * below / (s * s * larger), s * larger, below

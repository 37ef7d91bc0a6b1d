"""Likelihood-ratio tests between fits that may differ in their variance functions and correlations."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lineal.errors import LinealError
from lineal.models.core.anova_table import EACH_AGAINST_THE_LAST, Anova
from lineal.models.core.model import Model
from lineal.models.core.nesting import require_same_rows, restriction
from lineal.models.core.wording import model_names
from lineal.models.linear.fitted_variance import FittedVariance
from lineal.models.linear.series import Series
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.prose import either, paper_only, say

_HEADINGS = {"term": "Model", "n_parameters": "Parameters"}


@dataclass(frozen=True)
class VarianceStructure:
    """A gls fit, with what its comparison needs to know beyond the protocol."""

    fit: Model
    variance: FittedVariance
    weights: Array | None
    n_parameters: int
    series: Series | None = None

    @property
    def name(self) -> str:
        parts = [self.fit.formula, self.variance.function, self.series and self.series.correlation.kind]
        return "; ".join(str(part) for part in parts if part)


def compare_variances(models: Sequence[VarianceStructure]) -> Anova:
    """Test each fit against the one before. All must be by one method."""
    for pair in itertools.pairwise(models):
        _require_nested(*sorted(pair, key=lambda model: model.n_parameters))
    figures = {key: [model.fit.statistics[key] for model in models] for key in ("aic", "bic", "log_lik")}
    counts = [model.n_parameters for model in models]
    df = np.diff(counts, prepend=np.nan)
    direction = np.where(df == 0, np.nan, np.sign(df))
    statistic = np.maximum(2 * np.diff(figures["log_lik"], prepend=np.nan) * direction, 0)
    names, notes = model_names([model.fit for model in models])
    for position, model in enumerate(models):
        notes[position] += paper_only(f" Its variance is {'modelled' if model.variance.function else 'constant'}.")
        if model.series is not None:
            words = model.series.correlation.in_words(model.fit.problem.frame.labels)
            notes[position] += paper_only(say(" Its errors have {}.", words))
    columns = {
        "term": [either(model.name, name) for model, name in zip(models, names, strict=True)],
        "n_parameters": counts,
        **figures,
        "df": df,
        "statistic": statistic,
        "p_value": chisq_p_value(statistic, np.abs(df)),
    }
    title = say("Likelihood-ratio tests by {}", models[0].variance.method)
    return Anova(title, columns, "χ²", np.inf, [EACH_AGAINST_THE_LAST, *notes], _HEADINGS)


def _require_nested(small: VarianceStructure, large: VarianceStructure) -> None:
    require_same_rows(small.fit, large.fit)
    restriction(small.fit, large.fit)
    if small.variance.method == "REML" and set(small.fit.estimates.names) != set(large.fit.estimates.names):
        raise LinealError("REML likelihoods of different predictors cannot be compared. Fit both with method='ML'.")
    if not _is_variance_inside(small, large):
        raise LinealError(
            f"The variance functions are not nested ({small.variance.function}; {large.variance.function}). Compare"
            " their AIC in glance()."
        )
    if small.series is not None and not small.series.is_inside(large.series):
        outer = "independent errors" if large.series is None else large.series.correlation
        raise LinealError(
            f"The correlations are not nested ({small.series.correlation}; {outer}). Compare their AIC in glance()."
        )


def _is_variance_inside(small: VarianceStructure, large: VarianceStructure) -> bool:
    """An SD for each group includes any function that is constant within those groups."""
    inner = small.variance.function
    outer = large.variance.function
    if inner is None or inner == outer:
        return True
    if outer is None or outer.kind != "ident" or small.weights is None:
        return False
    groups = large.fit.problem.loaded().groups("variance")
    of_group = np.zeros(len(groups.levels))
    of_group[groups.codes] = small.weights
    return bool(np.allclose(of_group[groups.codes], small.weights, rtol=1e-9, atol=0))

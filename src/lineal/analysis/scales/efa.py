"""Exploratory factor analysis."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
import pandas as pd

from lineal.analysis.describe.correlate import Rows
from lineal.analysis.scales.association import Association, CorrelationKind
from lineal.analysis.scales.choices import Retention, checked_count, kaiser_choice, rotated
from lineal.analysis.scales.items import named_items
from lineal.analysis.scales.solution import Solution
from lineal.data.inputs import Data
from lineal.data.kinds import refuse_kinds
from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.statements import Statement
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, counted, warn, warnings_noted
from lineal.numerics.arrays import Array, column_norms
from lineal.numerics.distributions.noncentral import RMSEA_LEVEL, rmsea_interval
from lineal.numerics.factors import adequacy
from lineal.numerics.factors.extraction import LEAST_UNIQUENESS, Extracted, Extraction, extract
from lineal.numerics.factors.rotation import Rotation
from lineal.options import Names, chosen
from lineal.prose import Text, join, say

_METHODS: dict[Extraction, str] = {"minres": "minimum residual", "ml": "maximum likelihood", "pa": "principal axis"}
_ALIASES: dict[str, Extraction] = {"uls": "minres", "mle": "ml", "paf": "pa", "principal": "pa", "principal_axes": "pa"}
_EMPTY_FACTOR = 1e-3  # A factor whose loadings have a smaller length than this accounts for nothing.


def efa(
    data: Data,
    columns: Names = None,
    *,
    factors: int | None = None,
    method: Extraction = "minres",
    rotation: Rotation = "oblimin",
    correlation: CorrelationKind = "pearson",
    rows: Rows = "pairwise",
    normalize: bool | None = None,
    simulations: int = 100,
    seed: int = 1,
) -> "FactorAnalysis":
    """Find the common factors of some items, by "minres", maximum likelihood ("ml") or principal axes ("pa").

    Without `factors`, parallel analysis with so many `simulations` chooses their number, and `plot()` shows why. The
    `rotation` is "oblimin", "varimax", "promax" or "none", and the best of several starts. As in psych, only varimax
    and promax use Kaiser's normalisation, unless `normalize` says otherwise. The `correlation` is "pearson" or
    "polychoric", and each uses the rows that have both items, unless `rows="complete"`.

    >>> items = [f"{trait}{number}" for trait in "CN" for number in range(1, 6)]
    >>> fit = li.efa(li.dataset("bfi"), items, factors=2)
    >>> fit.loadings.loc["N1"].round(2).tolist()
    [0.77, 0.01]
    """
    method = chosen("method", method, list(_METHODS), _ALIASES)
    rotation = chosen("rotation", rotation, get_args(Rotation))
    is_normalized = kaiser_choice(rotation, normalize)
    refuse_kinds(data, what="efa")
    with warnings_noted() as doubts:
        association = Association.of(data, columns, correlation, rows, fewest=3)
        size = len(association.names)
        most = adequacy.most_factors(size)
        reason = f"{size} items can identify only {counted(most, 'factor')}"
        count = None if factors is None else checked_count("factors", factors, most, reason)
        _check_matrix(association, method)
        retention = Retention(association, True, simulations, seed)
        extracted = extract(association.matrix, count or retention.count("factor", most), method)
        _check_factors(association, extracted)
        pattern = rotated(extracted.loadings, rotation, is_normalized)
    heywood = [name for name, is_case in zip(association.names, extracted.is_heywood, strict=True) if is_case]
    notes = [*association.notes, *doubts]
    return FactorAnalysis(
        association, pattern, rotation, is_normalized, retention, factors is None, notes, method, heywood
    )


def _check_matrix(association: Association, method: Extraction) -> None:
    """Refuse a matrix that cannot be factored. Least squares needs no inverse, so it takes an indefinite one."""
    if association.is_positive_definite:
        return
    if not association.is_indefinite or association.responses.n <= len(association.names):
        raise LinealError(f"The correlation matrix is singular. {association.why_singular()}")
    kind = "polychoric" if association.kind == "polychoric" else "pairwise"
    if method == "ml":
        other = "correlation='pearson'" if association.kind == "polychoric" else "rows='complete'"
        raise LinealError(
            f"The matrix of {kind} correlations is not positive definite, so it has no likelihood. Use "
            f"method='minres' or {other}."
        )
    warn(say(f"The matrix of {kind} correlations is not positive definite, so it has no KMO or test of fit."))


def _check_factors(association: Association, extracted: Extracted) -> None:
    factors = extracted.loadings.shape[1]
    filled = int(np.count_nonzero(column_norms(extracted.loadings) > _EMPTY_FACTOR))
    if filled == 0:
        raise LinealError("The items are uncorrelated, so they have no common factor. Check which columns were named.")
    if filled < factors:
        raise LinealError(f"These correlations leave nothing for more than {counted(filled, 'factor')}. Ask for fewer.")
    if not extracted.has_converged:
        warn(say("The extraction did not converge, so the loadings are in doubt. There may be too many factors."))
    cases = [association.names[position] for position in np.flatnonzero(extracted.is_heywood)]
    if cases:
        names = named_items(association.frame, cases)
        warn(
            say("The factors leave no unique variance in {} (a Heywood case).", names)
            + say(" There may be too many factors, or too few items or people for them.")
        )


@dataclass(frozen=True, eq=False, repr=False)
class FactorAnalysis(Solution):
    """The common factors of some items.

    Attributes:
        method: How they were extracted.
        heywood: The items that they leave no unique variance.
    """

    _NOUN = "factor"

    method: Extraction
    heywood: list[str]

    @property
    def names(self) -> list[str]:
        return [f"F{number}" for number in range(1, self._count + 1)]

    def tidy(self) -> pd.DataFrame:
        """Return a row for each item on each factor."""
        count = self._count
        items = self.association.names
        communalities = self.pattern.communalities.repeat(count)
        return tidy_frame(
            {
                "item": [name for name in items for _ in range(count)],
                "factor": self.names * len(items),
                "loading": self.pattern.loadings.ravel(),
                "communality": communalities,
                "uniqueness": 1 - communalities,
            }
        )

    def glance(self) -> pd.DataFrame:
        """Return the KMO measure, Bartlett's test and the measures of fit."""
        return one_row(self._figures() | self._fit)

    @cached_property
    def _implied(self) -> Array:
        """The correlations that the factors imply. A Heywood case keeps the least uniqueness, for an inverse."""
        common = self._structure @ self.pattern.loadings.T
        return np.asarray(common + np.diag(np.maximum(1 - common.diagonal(), LEAST_UNIQUENESS)))

    @property
    def residuals(self) -> pd.DataFrame:
        """The correlations less those that the factors imply."""
        residuals = self.association.matrix - self._implied
        np.fill_diagonal(residuals, 0)
        return pd.DataFrame(residuals, self.association.names, self.association.names)

    def _score_weights(self) -> Array:
        matrix = self.association.matrix if self.association.is_positive_definite else self._implied
        return np.linalg.solve(matrix, self._structure)

    @cached_property
    def _fit(self) -> dict[str, float]:
        """The measures of fit. The likelihood ratio of polychoric correlations is no χ², so they have only the RMSR."""
        association = self.association
        df = adequacy.model_df(len(association.names), self._count)
        fit = dict.fromkeys(["statistic", "df", "p_value", "tli", "rmsea", "rmsea_low", "rmsea_high", "bic"], math.nan)
        fit |= {"df": df, "rmsr": adequacy.root_mean_square_residual(association.matrix, self._implied)}
        if association.kind == "polychoric" or not association.is_positive_definite:
            return fit
        n = association.responses.n_for_tests
        test = adequacy.likelihood_ratio(association.matrix, self._implied, n, self._count)
        fit |= {"statistic": test.statistic, "p_value": test.p_value, "bic": test.statistic - df * math.log(n)}
        if df > 0 and not math.isnan(test.statistic):
            fit["tli"] = adequacy.tucker_lewis(test, association.sphericity)
            fit["rmsea"] = math.sqrt(max(test.statistic - df, 0) / (df * (n - 1)))
            fit["rmsea_low"], fit["rmsea_high"] = rmsea_interval(test.statistic, df, n - 1)
        return fit

    def _fit_words(self) -> Text:
        fit = self._fit
        parts = []
        if not math.isnan(fit["p_value"]):
            n = self.association.responses.n_for_tests
            interval = [apa.bounded(fit[key], 3) for key in ("rmsea_low", "rmsea_high")]
            parts.append(apa.chi_squared(fit["statistic"], fit["p_value"], int(fit["df"]), n))
            if not math.isnan(fit["tli"]):
                parts.append(say("TLI = {}", apa.bounded(fit["tli"], 3)))
            level = f"{RMSEA_LEVEL:.0%}"
            parts.append(say("RMSEA = {}, {} CI {}", apa.bounded(fit["rmsea"], 3), level, apa.limits(*interval)))
        return join(", ", [*parts, say("RMSR = {}", apa.bounded(fit["rmsr"], 3))])

    def _method_words(self) -> Text:
        extraction = say(f"{_METHODS[self.method]} extraction")
        return say("{} from {} and {}", extraction, self._correlation_words(), self._rotation_words())

    def _statements(self) -> list[Statement]:
        figures = self._fit_words()
        has_test = not math.isnan(self._fit["p_value"])
        sentence = say("The measures of fit were {}." if has_test else "The residual correlations had {}.", figures)
        if self._fit["df"] == 0:
            sentence += say(" No degrees of freedom were left for a test.")
        elif self.association.kind == "polychoric":
            sentence += say(" The usual χ² test does not hold for polychoric correlations.")
        return [*super()._statements(), Statement(sentence, figures, ("fit",))]

    def blocks(self) -> list[Block]:
        return [Heading(say("Exploratory factor analysis")), *super().blocks()]

"""F tests within error strata. A stratum is a set of orthonormal contrasts among each subject's cells."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from lineal.formula.design import Design
from lineal.formula.terms import Term
from lineal.models.core.capabilities import SumsOfSquares
from lineal.models.core.joint_test import JointTest
from lineal.models.repeated.layout import Layout
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.sphericity import Sphericity

Correction: TypeAlias = Literal["gg", "hf", "none"]
_ROUNDING = 1e-14  # Residuals that are this share of the responses' size are only rounding.


@dataclass(frozen=True, eq=False)
class Stratum:
    """`residual_root` has a column for each contrast, and the same cross-products as their residuals."""

    residual_root: Array
    df_subjects: int
    correction: Correction
    least_sumsq: float

    @classmethod
    def of(cls, layout: Layout, squares: SumsOfSquares, contrasts: Array, correction: Correction) -> "Stratum":
        """Take the stratum of some orthonormal combinations, in columns, of a regression's responses."""
        return cls(squares.solution.residual_root @ contrasts, squares.df_residual, correction, rounding_sumsq(layout))

    @property
    def n_contrasts(self) -> int:
        return int(self.residual_root.shape[1])

    @cached_property
    def sumsq(self) -> float:
        """The error sum of squares."""
        return float(np.sum(self.residual_root**2))

    @property
    def has_error(self) -> bool:
        return self.sumsq > self.least_sumsq

    @cached_property
    def sphericity(self) -> Sphericity | None:
        """One contrast cannot depart from sphericity, and has None."""
        if self.n_contrasts == 1 or not self.has_error:
            return None
        return Sphericity.of_root(self.residual_root, self.df_subjects)

    @cached_property
    def epsilon(self) -> float:
        """The factor by which both degrees of freedom are multiplied."""
        if self.sphericity is None or self.correction == "none":
            return 1.0
        return self.sphericity.greenhouse_geisser if self.correction == "gg" else self.sphericity.huynh_feldt

    def test(self, effects: Array) -> JointTest:
        """Test some orthonormal effects, which have a row for each df between subjects and a column for a contrast."""
        df_residual = self.epsilon * self.df_subjects * self.n_contrasts
        ratio = float(np.sum(effects**2)) / self.sumsq if self.has_error else math.nan
        return JointTest(ratio * df_residual, self.epsilon * effects.size, df_residual)


def rounding_sumsq(layout: Layout) -> float:
    """Return the largest error sum of squares that is only rounding."""
    return float(np.sum((_ROUNDING * layout.cells.means) ** 2))


class TermTest(NamedTuple):
    """A term in the user's own variables, with its sum of squares, its stratum and its test."""

    term: Term
    sumsq: float
    stratum: Stratum
    test: JointTest


def type_three_tests(layout: Layout, correction: Correction) -> tuple[dict[Term, Stratum], list[TermTest]]:
    """Return each within-subject term's stratum, with the subjects' own under no term, and the test of every term.

    Covariates are centred, so a within-subject effect is tested at their means and not where they are zero.
    """
    squares = layout.regression(centred=True)
    identity = np.eye(len(layout.between.names))
    effects = {term: squares.effects_of(identity[columns]) for term, columns in with_intercept(layout.between).items()}
    strata = {}
    tests = []
    for within, columns in with_intercept(layout.within).items():
        contrasts = np.eye(len(layout.within.names))[:, columns]
        stratum = Stratum.of(layout, squares, contrasts, correction)
        strata[layout.as_typed(within)] = stratum
        for between, of_term in effects.items():
            if between or within:
                own = of_term[:, columns]
                tests.append(
                    TermTest(layout.as_typed(between + within), float(np.sum(own**2)), stratum, stratum.test(own))
                )
    return strata, tests


def with_intercept(design: Design) -> dict[Term, range]:
    """Return each term's columns, with the intercept as the term of no variables."""
    return {(): range(1), **dict(zip(design.terms.terms, design.term_columns, strict=True))}

"""Principal components of a correlation matrix."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from lineal.analysis.describe.correlate import Rows
from lineal.analysis.scales.association import Association, CorrelationKind
from lineal.analysis.scales.choices import Retention, checked_count, kaiser_choice, rotated
from lineal.analysis.scales.responses import SINGULAR
from lineal.analysis.scales.solution import Solution
from lineal.data.inputs import Data
from lineal.data.kinds import refuse_kinds
from lineal.display.blocks import Block, Heading, Table
from lineal.display.columns import Numbers, Words
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import counted, warn, warnings_noted
from lineal.numerics.arrays import Array
from lineal.numerics.factors.rotation import Rotation
from lineal.options import Names, chosen
from lineal.prose import Text, paper_only, say

_FEWEST_EIGENVALUES_SHOWN = 10


def pca(
    data: Data,
    columns: Names = None,
    *,
    components: int | None = None,
    rotation: Rotation = "none",
    correlation: CorrelationKind = "pearson",
    rows: Rows = "pairwise",
    normalize: bool | None = None,
    simulations: int = 100,
    seed: int = 1,
) -> "Components":
    """Find the principal components of some standardised variables.

    `tidy()` has every eigenvalue. The loadings and scores are of the first `components`, whose number parallel analysis
    chooses if it is not given. The other options are those of `efa`, but nothing is rotated unasked.

    >>> fit = li.pca(li.dataset("mtcars"))
    >>> fit.names, fit.apa("share")
    (['PC1', 'PC2'], '84.2%')
    """
    rotation = chosen("rotation", rotation, get_args(Rotation))
    is_normalized = kaiser_choice(rotation, normalize)
    refuse_kinds(data, what="pca")
    with warnings_noted() as doubts:
        association = Association.of(data, columns, correlation, rows, fewest=2)
        if association.is_indefinite:
            warn(say("The correlation matrix is not positive definite, so some of its eigenvalues are negative."))
        values, vectors = association.eigen
        most = int(np.count_nonzero(values > SINGULAR))
        retention = Retention(association, False, simulations, seed)
        if components is None:
            count = retention.count("component", most)
        else:
            count = checked_count("components", components, most, f"the data vary along {counted(most, 'component')}")
        pattern = rotated(vectors[:, :count] * np.sqrt(values[:count]), rotation, is_normalized)
    notes = [*association.notes, *doubts]
    return Components(association, pattern, rotation, is_normalized, retention, components is None, notes)


@dataclass(frozen=True, eq=False, repr=False)
class Components(Solution):
    """The principal components of some variables. Their scores have unit variance."""

    _NOUN = "component"

    @property
    def names(self) -> list[str]:
        """The components that are kept. Once rotated they are no longer principal, and so are RC1, RC2 and so on."""
        prefix = "PC" if self.rotation == "none" or self._count == 1 else "RC"
        return [f"{prefix}{number}" for number in range(1, self._count + 1)]

    def tidy(self) -> pd.DataFrame:
        """Return a row for every principal component, before any rotation."""
        values = self.association.eigen[0]
        values = np.where(np.abs(values) > SINGULAR, values, 0)
        shares = values / len(values)
        names = [f"PC{number}" for number in range(1, len(values) + 1)]
        return tidy_frame({"component": names, "eigenvalue": values, "share": shares, "cumulative": shares.cumsum()})

    def glance(self) -> pd.DataFrame:
        """Return the share of the variance that is kept, the KMO measure and Bartlett's test."""
        return one_row(self._figures())

    def _score_weights(self) -> Array:
        """These are the regression weights, in a form that needs no inverse of the correlations."""
        loadings = self.pattern.loadings
        return np.linalg.solve(loadings.T @ loadings, loadings.T).T

    def _method_words(self) -> Text:
        return say("{} and {}", self._correlation_words(), self._rotation_words())

    def _eigenvalue_table(self) -> Table:
        size = len(self.association.names)
        shown = self.tidy().head(max(_FEWEST_EIGENVALUES_SHOWN, self._count + 2))
        columns = [
            Numbers("Eigenvalue", shown["eigenvalue"].tolist(), "statistic"),
            Numbers("% of variance", (100 * shown["share"]).tolist(), "percent"),
            Numbers("Cumulative %", (100 * shown["cumulative"]).tolist(), "percent"),
        ]
        notes = [say("These are the first {} of {}.", len(shown), size)] if len(shown) < size else []
        numbers = Words("Component", [str(number) for number in range(1, len(shown) + 1)])
        return Table([numbers, *columns], paper_only(say("Eigenvalues of the principal components")), notes)

    def blocks(self) -> list[Block]:
        return [Heading(say("Principal components")), self._eigenvalue_table(), *super().blocks()]

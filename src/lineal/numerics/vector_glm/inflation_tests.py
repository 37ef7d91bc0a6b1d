"""The models next to a zero-inflated fit, by which its assumptions are tested."""

from dataclasses import dataclass, replace

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.linalg.row_summary import summarise
from lineal.numerics.vector_glm.coordinates import Basis, Coordinates
from lineal.numerics.vector_glm.likelihood import VectorLikelihood
from lineal.numerics.vector_glm.newton import LIKELIHOOD_ALONE, Optimum, maximise
from lineal.numerics.vector_glm.rows import Rows
from lineal.numerics.vector_glm.sums import RowsAt
from lineal.numerics.vector_glm.zero_inflated import ZeroInflated
from lineal.numerics.vector_glm.zero_search import ZeroSearch

_FIRST_ROOT_OF_ALPHA = 0.3


@dataclass(frozen=True, eq=False)
class Inflation:
    """A zero-inflated likelihood at its maximum, which the model offers as a capability."""

    likelihood: VectorLikelihood
    optimum: Optimum

    def gain_over_uninflated(self) -> float | None:
        """Return what the zero part adds to the log-likelihood, if it has a way to no inflation."""
        plain = ZeroSearch(self.likelihood).uninflated
        return None if plain is None else max(self.optimum.log_lik - plain.log_lik, 0)

    def overdispersion(self) -> tuple[float, float]:
        """Return what an estimated θ would add to the log-likelihood of a fit that has none, and its α."""
        coordinates = Coordinates.of(ZeroInflated(None), self.likelihood.coordinates.bases)
        start = np.append(_FIRST_ROOT_OF_ALPHA, self.optimum.point)
        found = maximise(replace(self.likelihood, coordinates=coordinates), start, tolerance=LIKELIHOOD_ALONE)
        if found is None or found.log_lik <= self.optimum.log_lik:
            return 0.0, 0.0
        return found.log_lik - self.optimum.log_lik, float(found.point[0] ** 2)

    def added_scores(self, part: int, columns: list[Array], positions: Array) -> Array:
        """Return some rows' efficient scores for columns that are added to one part, as rows × what is new in them."""
        source = self.likelihood.source
        assert isinstance(source, Rows)
        own = self.likelihood.coordinates
        rows = source.subset(positions)
        matrices = list(rows.matrices)
        bases = list(own.bases)
        width = matrices[part].width
        matrices[part] = matrices[part].with_values(columns)
        old = np.arange(width - len(bases[part].floors), width)
        every = np.append(old, np.arange(width, matrices[part].width))
        bases[part] = Basis.of(summarise(matrices[part], rows.weights), every, every >= width)
        coordinates = Coordinates.of(own.family, bases)

        end = own.family.n_scalars + sum(len(basis.floors) for basis in own.bases[: part + 1])
        coef = np.insert(self.optimum.coef, [end] * len(columns), 0.0)
        at = RowsAt(coordinates, coordinates.factor @ coef, replace(rows, matrices=tuple(matrices)))
        is_added = (end <= coordinates.kept) & (coordinates.kept < end + len(columns))
        information = at.sums().information[~is_added]
        regression = np.linalg.lstsq(information[:, ~is_added], information[:, is_added])[0]
        return np.vstack([scores[:, is_added] - scores[:, ~is_added] @ regression for _, scores in at.scores()])

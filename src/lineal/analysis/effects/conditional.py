"""A predictor's effect at given values of its moderators."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.analysis.inference.contrasts import contrast_weights
from lineal.errors import LinealError
from lineal.models.core.grid import Grid, Settings, Variable
from lineal.models.core.regression import Regression
from lineal.numerics.arrays import Array


@dataclass(frozen=True)
class ConditionalEffect:
    """A numeric predictor's slope, or the differences between a categorical one's groups."""

    fit: Regression
    grid: Grid
    x: Variable

    @cached_property
    def _contrasts(self) -> tuple[list[str], Array]:
        return contrast_weights("pairwise", self.x.written(self.grid.typical(self.x)))

    @property
    def labels(self) -> list[str]:
        """The names of the differences; none for a slope."""
        return self._contrasts[0] if self.x.is_categorical else []

    @property
    def name(self) -> str:
        return f"{'effect' if self.x.is_categorical else 'slope'} of {self.x.label}"

    def rows(self, settings: Settings) -> Array:
        """Rows of the grid by setting, then by difference."""
        if self.x.levels is None:
            return self.grid.slopes(settings, self.x)[:, None]
        levels = self.grid.typical(self.x) if self.x.is_categorical else self.x.every_level
        count = len(next(iter(settings.values()), [0]))
        repeated = {name: np.repeat(values, len(levels)) for name, values in settings.items()}
        rows = self.grid.rows({**repeated, self.x.name: np.tile(levels, count)}).reshape(count, len(levels), -1)
        differences: Array = (
            self._contrasts[1] @ rows if self.x.is_categorical else np.diff(rows, axis=1) / np.diff(levels)
        )
        return differences

    def require_moderator(self, moderator: Variable) -> None:
        x = self.x.name
        if moderator is not self.x:
            if not self.grid.together(x, moderator.name):
                raise LinealError(
                    f"'{moderator.name}' does not interact with '{x}' in this model, so the effect is the same at all "
                    f"its values. Add the term {x}:{moderator.name}."
                )
        elif self.x.levels is not None or _constant(self.rows({x: np.linspace(*self.x.range, 7)})[:, 0]):
            raise LinealError(
                f"'{x}' has no curve in this model, so its slope is the same everywhere. Add poly({x}, 2)."
            )

    def notes(self, moderators: list[str]) -> list[str]:
        fit, x = self.fit, self.x
        scale = [f"Effects are on the {fit.scale.name} scale."] if fit.scale.name else []
        curved = (
            x.levels is None
            and x.name not in moderators
            and not _constant(self.rows({x.name: np.array(x.range)})[:, 0])
        )
        where = (
            [f"The slope changes along {x.name}, and is taken at {x.written(self.grid.typical(x))[0]}."]
            if curved
            else []
        )
        return [*scale, *where, *self.grid.notes([x.name, *moderators], x.name), *fit.notes()]


def _constant(rows: Array) -> bool:
    return bool((np.ptp(rows, axis=0) <= 1e-7 * np.abs(rows).max(axis=0)).all())

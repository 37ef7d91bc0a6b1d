"""A predictor's effect at given values of its moderators."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.analysis.inference.contrast_weights import contrast_weights
from lineal.errors import LinealError
from lineal.models.marginal.grid import Grid, Settings, count_rows
from lineal.models.marginal.variable import Variable
from lineal.numerics.arrays import Array
from lineal.prose import say


@dataclass(frozen=True)
class ConditionalEffect:
    """A numeric predictor's slope, or the differences between a categorical one's groups."""

    grid: Grid
    x: Variable

    @cached_property
    def _pairs(self) -> tuple[list[str], Array]:
        return contrast_weights("pairwise", self.x.in_words(self.grid.typical(self.x)))

    @property
    def labels(self) -> list[str]:
        """The names of the differences. A slope has none."""
        return self._pairs[0] if self.x.is_categorical else []

    @property
    def name(self) -> str:
        return say("effect of {}" if self.x.is_categorical else "slope of {}", self.x.label)

    def subject(self, difference: str | None) -> str:
        """Name the slope, or one of the differences, for a sentence."""
        return self.name if difference is None else say("difference in {} ({})", self.x.label, difference)

    def rows(self, settings: Settings) -> Array:
        """Return the effect's rows of the grid, by setting and then by difference."""
        if self.x.levels is None:
            return self.grid.slopes(settings, self.x)[:, None]
        levels = self.grid.typical(self.x) if self.x.is_categorical else self.x.every_level
        count = count_rows(settings)
        repeated = {name: np.repeat(values, len(levels)) for name, values in settings.items()}
        rows = self.grid.rows({**repeated, self.x.name: np.tile(levels, count)}).reshape(count, len(levels), -1)
        if self.x.is_categorical:
            return np.asarray(self._pairs[1] @ rows)
        return np.asarray(np.diff(rows, axis=1) / np.diff(levels))

    def _is_curved(self, points: int) -> bool:
        """Say whether the slope differs between so many points along x."""
        if self.x.levels is not None:
            return False
        slopes = self.rows({self.x.name: np.linspace(*self.x.range, points)})[:, 0]
        return not (np.ptp(slopes, axis=0) <= 1e-7 * np.abs(slopes).max(axis=0)).all()

    def require_moderator(self, moderator: Variable) -> None:
        x = self.x.name
        if moderator is self.x:
            if not self._is_curved(7):
                raise LinealError(
                    f"'{x}' has no curve in this model, so its slope is the same everywhere. Add poly({x}, 2)."
                )
        elif not self.grid.together(x, moderator.name):
            raise LinealError(
                f"'{moderator.name}' does not interact with '{x}' in this model, so the effect is the same at all "
                f"its values. Add the term {x}:{moderator.name}."
            )

    def scale_note(self) -> list[str]:
        name = self.grid.scale.name
        return [f"Effects are on the {name} scale."] if name else []

    def notes(self, moderators: list[str]) -> list[str]:
        x = self.x
        notes: list[str] = []
        if x.name not in moderators and self._is_curved(2):
            place = x.in_words(self.grid.typical(x))[0]
            notes.append(say("The slope changes along {}, and is taken at {}.", x.named, place))
        return [*notes, *self.grid.notes([x.name, *moderators], x.name), *self.grid.fit.notes]

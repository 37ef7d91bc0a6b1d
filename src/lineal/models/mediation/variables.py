"""This module turns the variables of a mediation into the numeric columns of its path model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lineal.data.columns import Factor, as_factor
from lineal.errors import LinealError
from lineal.formula.model_frame import ModelFrame, refuse_numbers_stored_as_text
from lineal.models.mediation.mediation_model import NO_SETTING, Setting
from lineal.numerics.arrays import Array
from lineal.options import refuse_unused

_MOST_LEVELS = 30
_ROWS_TO_SCREEN = 100  # Three values among the first rows show that a column is not binary, without sorting it all.


class CodedVariable(NamedTuple):
    """This is a predictor as numbers: its own column, or an indicator for each of its `levels` but the first."""

    columns: dict[str, Array]
    levels: tuple[str, ...]

    @property
    def contrasts(self) -> dict[str, str]:
        """Return the difference of levels that each column codes, which is empty for a numeric variable."""
        if not self.levels:
            return dict.fromkeys(self.columns, "")
        reference, *others = self.levels
        return {name: f"{level} - {reference}" for name, level in zip(self.columns, others, strict=True)}


def code_variable(rows: ModelFrame, name: str) -> CodedVariable:
    """Return a predictor, a covariate or a moderator as numbers, on the complete rows."""
    column = rows.frame.column(name).take(rows.positions)
    refuse_numbers_stored_as_text(name, column)
    if not isinstance(column, Factor) and column.kind != "logical":
        return CodedVariable({name: column.floats}, ())
    factor = as_factor(column)
    levels = factor.used_levels()
    if not 2 <= len(levels) <= _MOST_LEVELS:
        raise LinealError(
            f"'{name}' has {len(levels)} levels on the complete rows, and needs 2 to {_MOST_LEVELS}. "
            "Recode it or drop it."
        )
    indicators = {}
    for level in levels[1:]:
        indicators[f"{name}: {level}"] = (factor.codes == factor.levels.index(level)).astype(float)
    return CodedVariable(indicators, levels)


def is_ordered(rows: ModelFrame, name: str) -> bool:
    """Say whether a mediator or an outcome is categorical or binary, and so is modelled by probit."""
    column = rows.frame.column(name).take(rows.positions)
    if isinstance(column, Factor):
        return True
    if len(np.unique(column.values[:_ROWS_TO_SCREEN])) > 2:
        return False
    return len(np.unique(column.values)) == 2


def moderator_settings(moderator: CodedVariable, at: Sequence[float] | None, n_copies: int) -> dict[Setting, Array]:
    """Return the values of the moderator's columns at each setting. With no columns, there is one empty setting.

    The columns hold `n_copies` imputations, one below another.
    """
    if not moderator.columns:
        return {NO_SETTING: np.zeros(0)}
    if moderator.levels:
        refuse_unused("a categorical moderator is taken at each of its levels", at=at is not None)
        indicators = np.eye(len(moderator.levels))[:, 1:]
        return dict(zip(moderator.levels, indicators, strict=True))
    (column,) = moderator.columns.values()
    values = _usual_values(column, n_copies) if at is None else _checked_values(at)
    return {float(value): np.array([value]) for value in values}


def _usual_values(column: Array, n_copies: int) -> Array:
    """Return a binary moderator's two values, or another's mean and one standard deviation either side."""
    distinct = np.unique(column)
    if len(distinct) == 2:
        return distinct
    return np.asarray(column.mean() + column.std(ddof=n_copies) * np.array([-1, 0, 1]))


def _checked_values(at: Sequence[float]) -> Array:
    """Return the option `at` as an array, or refuse it if it is not some finite numbers."""
    refusal = LinealError(f"at= takes one or more values of the moderator, such as [30, 40], not {at!r}.")
    try:
        values = np.ravel(np.asarray(at, float))
    except (TypeError, ValueError):
        raise refusal from None
    if len(values) == 0 or not np.isfinite(values).all():
        raise refusal
    return values

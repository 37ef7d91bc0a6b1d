"""A report's average marginal effects, which put a model's coefficients into the units of its response."""

from dataclasses import replace

from lineal.analysis.effects.marginal_effects import marginal_effects
from lineal.analysis.effects.marginal_request import Request
from lineal.analysis.effects.marginal_table import MarginalEffects
from lineal.display.blocks import Block
from lineal.models.core.capabilities import BinaryOutcome
from lineal.models.core.model import Model
from lineal.models.marginal.grid import Grid
from lineal.prose import capitalised, join, paper_only, reference_to, say
from lineal.reports.follow_ups import keyed_table

_KEY = "marginal effects"
_MOST_LEVELS = 10
_MOST_SENTENCES = 6


def reported_effects(fit: Model, grid: Grid) -> MarginalEffects | None:
    """Return the effects of a model of probabilities, or of one whose several predictors no coefficient sums up."""
    is_helpful = fit.capability(BinaryOutcome) is not None or not grid.is_linear
    if not is_helpful or not fit.problem.design.widths or not fit.estimates.converged:
        return None
    request = Request(grid, None, None)
    names = [focus.change.name for focus in request.focuses if len(focus.levels) <= _MOST_LEVELS]
    if not names:
        return None
    effects = marginal_effects(fit, names)
    return replace(effects, notes=[*effects.notes, *(note for note in request.notes if note not in effects.notes)])


def effects_paragraph(effects: MarginalEffects | None) -> list[str]:
    """Point to the table, and state the significant effects if they are few.

    A factor of several levels is left to its own paragraph, whose comparisons are adjusted for their number.
    """
    if effects is None:
        return []
    pointer = say("{} gives the average marginal effects on {}.", reference_to(_KEY), effects.wording.mean())
    sentences = []
    for row, statement, p_value in zip(effects.rows, effects._statements(), effects.columns["p_value"], strict=True):
        if p_value < 0.05 and len(row.focus.levels) <= 2:
            sentences.append(capitalised(statement.sentence))
    if len(sentences) > _MOST_SENTENCES:
        sentences = []
    return [join(" ", [paper_only(pointer), *sentences])]


def effects_table(effects: MarginalEffects | None) -> list[Block]:
    return [] if effects is None else keyed_table(effects, _KEY)

"""A report's pictures of the effects, with the comparisons that follow each up."""

from functools import partial

from lineal.analysis.effects.effects import effects
from lineal.analysis.effects.johnson_neyman import johnson_neyman
from lineal.analysis.effects.simple_slopes import simple_slopes
from lineal.analysis.inference.emmeans import emmeans
from lineal.display.blocks import Block, Heading, Paragraph, Picture
from lineal.models.core.model import Model
from lineal.models.marginal.grid import Grid
from lineal.models.marginal.variable import Variable
from lineal.reports.results_words import joined
from lineal.reports.sections import Part

_MOST_EFFECTS = 8
_MOST_COMPARED_LEVELS = 10
_MOST_JOHNSON_NEYMAN_LEVELS = 4


def effect_parts(fit: Model, grid: Grid) -> list[Part]:
    views = _views(grid)
    parts: list[Part] = [partial(_effect, fit, grid, variables) for variables in views[:_MOST_EFFECTS]]
    if len(views) > _MOST_EFFECTS:
        note = f"The first {_MOST_EFFECTS} of {len(views)} effects are shown; effects() gives the rest."
        parts.append(lambda: [Paragraph(note)])
    return parts


def _views(grid: Grid) -> list[list[Variable]]:
    """Return the sets of variables that must be seen together, each with a numeric one first."""
    of_terms = []
    for term in grid.problem.design.terms.terms:
        of_terms.append(list(dict.fromkeys(name for node in term for name in node.names() if name in grid.variables)))
    most_variables = 3 if grid.outcome is None else 2
    seen: list[set[str]] = []
    views = []
    for names in sorted(of_terms, key=len, reverse=True):
        if not any(set(names) <= other for other in seen):
            seen.append(set(names))
            variables = sorted((grid.variables[name] for name in names), key=lambda each: each.levels is not None)
            views.append(variables[:most_variables])
    return views


def _is_interaction(grid: Grid, names: list[str]) -> bool:
    """Say whether the formula crosses some variables. A term such as log(hp / wt) only combines them."""
    for term in grid.problem.design.terms.terms:
        involved = [node for node in term if set(names) & set(node.names())]
        if len(involved) > 1:
            return True
    return False


def _effect(fit: Model, grid: Grid, variables: list[Variable]) -> list[Block]:
    names = [variable.name for variable in variables]
    labels = [variable.label for variable in variables]
    is_interaction = _is_interaction(grid, names)
    predictions = effects(fit, names[0], by=names[1:])
    caption = [f"Predicted {predictions.label} by {joined(labels)}, with 95% intervals."]
    caption += predictions.grid.notes(list(predictions.values))
    heading = " × ".join(labels) if is_interaction else joined(labels)
    blocks: list[Block] = [Heading(heading), Picture(predictions.plot(), " ".join(caption))]
    if variables[0].levels is not None:
        return blocks + _means_and_pairs(fit, variables)
    if is_interaction and grid.is_linear:
        return blocks + _slopes_and_regions(fit, variables)
    return blocks


def _means_and_pairs(fit: Model, variables: list[Variable]) -> list[Block]:
    most_levels = max(len(variable.levels.names) for variable in variables if variable.levels)
    if most_levels > _MOST_COMPARED_LEVELS:
        return [Paragraph(f"With {most_levels} levels, the comparisons are left to emmeans().")]
    means = emmeans(fit, variables[0].name, by=[variable.name for variable in variables[1:]])
    return [*means.blocks(), *means.pairs().blocks()]


def _slopes_and_regions(fit: Model, variables: list[Variable]) -> list[Block]:
    blocks = simple_slopes(fit, variables[0].name, by=[variable.name for variable in variables[1:]]).blocks()
    if len(variables) != 2:
        return blocks
    x, moderator = variables if variables[1].levels is None else reversed(variables)
    if x.levels is not None and len(x.levels.names) > _MOST_JOHNSON_NEYMAN_LEVELS:
        return blocks
    regions = johnson_neyman(fit, x.name, by=moderator.name)
    return [*blocks, *regions.blocks(), Picture(regions.plot(), f"The {regions.effect.name} along {moderator.label}.")]

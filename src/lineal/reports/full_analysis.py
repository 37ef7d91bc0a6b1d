"""The analysis that a careful statistician would write of one fit."""

import itertools
import platform
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import TypeVar

import pandas as pd

from lineal.analysis.describe.correlate import correlate
from lineal.analysis.describe.describe import describe
from lineal.analysis.diagnostics.check import Checks, check
from lineal.analysis.effects.effects import effects
from lineal.analysis.effects.johnson_neyman import johnson_neyman
from lineal.analysis.effects.simple_slopes import simple_slopes
from lineal.analysis.inference.anova import anova
from lineal.analysis.inference.effect_sizes import effect_sizes
from lineal.analysis.inference.emmeans import emmeans
from lineal.analysis.validation.confusion import confusion
from lineal.analysis.validation.roc import roc
from lineal.data.frame import Frame
from lineal.display.blocks import Block, Code, Heading, Paragraph, Picture, Table
from lineal.errors import LinealError, counted, warnings_held
from lineal.models.core.grid import Grid
from lineal.models.core.regression import Regression
from lineal.models.glm.glm import GeneralisedModel
from lineal.numerics.glm.families import Binomial
from lineal.reports.results_words import joined, results_paragraph
from lineal.reports.table import table

Outcome = TypeVar("Outcome")
_MOST_EFFECTS = 8
_MOST_COMPARED_LEVELS = 10
_MOST_DESCRIBED = 30


def attempted(make: Callable[[], Outcome]) -> tuple[Outcome | None, list[Block]]:
    """A refusal or a warning becomes a paragraph, so that the reader learns of it."""
    with warnings_held() as held:
        try:
            outcome, said = make(), []
        except LinealError as error:
            outcome, said = None, [f"Not shown: {error}"]
    said += [f"Warning: {message}" for message in held]
    return outcome, [Paragraph(text) for text in dict.fromkeys(said)]


def _section(title: str, *parts: Callable[[], list[Block]]) -> list[Block]:
    blocks = [block for outcome, said in map(attempted, parts) for block in (*(outcome or ()), *said)]
    return [Heading(title, 2), *blocks] if blocks else []


def full_analysis(fit: Regression) -> list[Block]:
    has_terms, converged = bool(fit.problem.design.widths), getattr(fit, "converged", True)
    tests, about_tests = attempted(lambda: anova(fit, type=2)) if has_terms and converged else (None, [])
    checks, about_checks = attempted(lambda: check(fit))
    grid, ratio = Grid(fit), fit.is_generalised and bool(fit.scale.ratio)
    views = list(_views(grid)) if converged else []
    term_tests = [lambda: [*(tests.blocks() if tests else ()), *about_tests]]
    term_tests += [lambda: effect_sizes(fit).blocks()] * (fit.function == "lm" and has_terms)
    coefficients = [lambda: table(fit, uncertainty="interval", title="Coefficients").blocks()]
    coefficients += [lambda: table(fit, exponentiate=True, title=f"{fit.scale.ratio.capitalize()}s").blocks()] * ratio
    shown: list[Callable[[], list[Block]]] = [partial(_effect, fit, grid, names) for names in views[:_MOST_EFFECTS]]
    shown += [
        lambda: [Paragraph(f"The first {_MOST_EFFECTS} of {len(views)} effects are shown; effects() gives the rest.")]
    ] * (len(views) > _MOST_EFFECTS)
    binomial = isinstance(fit, GeneralisedModel) and isinstance(fit.family, Binomial) and has_terms
    blocks = [
        *_section("Results", lambda: [Paragraph(results_paragraph(fit, tests, checks))]),
        *_section("Data", partial(_data, fit, grid)),
        *_section("Model", *coefficients),
        *(_with_labels(block, fit) for block in _section("Tests of terms", *term_tests)),
        *_section("Effects", *shown),
        *_section("Classification", *[lambda: _classification(fit.on_sample)] * binomial),
        *_section("Checks", lambda: _checks(checks) + about_checks),
        *_section("Reproducing this report", partial(_reproduction, fit)),
    ]
    return _without_repeats(blocks, set(fit.notes()))


def _with_labels(block: Block, fit: Regression) -> Block:
    """A table of terms, under their variables' labels and with × for an interaction."""
    if not isinstance(block, Table):
        return block
    terms, label = fit.problem.design.terms, fit.problem.model.frame.label
    names = (" × ".join(label(node.label) for node in term) for term in terms.terms)
    shown = dict(zip(terms.labels, names, strict=True))
    return replace(block, columns=[[shown.get(cell, cell) for cell in block.columns[0]], *block.columns[1:]])


def _without_repeats(blocks: list[Block], notes: set[str]) -> list[Block]:
    """Every result repeats the fit's notes, which a report needs only under its first table of coefficients."""
    start = next(i for i, block in enumerate(blocks) if block == Heading("Model", 2)) + 2
    kept = blocks[:start]
    for block in blocks[start:]:
        if isinstance(block, Paragraph):
            text = "\n".join(line for line in block.text.split("\n") if line not in notes)
            kept += [Paragraph(text)] * bool(text)
        else:
            kept.append(
                replace(block, notes=[note for note in block.notes if note not in notes])
                if isinstance(block, Table)
                else block
            )
    return kept


def _data(fit: Regression, grid: Grid) -> list[Block]:
    model, frame, response = grid.problem.model, grid.problem.model.frame, fit.problem.model.terms.formula.response
    names = [
        name for name in dict.fromkeys([*(response.names() if response else ()), *grid.variables]) if name in frame
    ]
    used = pd.DataFrame({name: frame.series(name).array[model.positions] for name in names[:_MOST_DESCRIBED]})
    coded = {
        name: "category"
        for name, v in grid.variables.items()
        if name in used and v.is_categorical and used[name].dtype.kind in "fiu"
    }
    binary = (
        names[:1]
        if isinstance(fit, GeneralisedModel) and " = " in fit.observed.event and response and response.kind == "name"
        else []
    )
    used = used.astype(coded | {name: "category" for name in binary if used[name].dtype.kind in "fiu"})
    used.attrs["labels"] = frame.labels
    numeric = [str(name) for name in used if used[name].dtype.kind in "fiu"]
    dropped = fit.problem.model.dropped_note() or [f"All {counted(fit.problem.model.n_rows, 'row')} were complete."]
    lines = [
        *frame.reading_note,
        *dropped,
        f"The tables describe the rows used{', unweighted' * (grid.row_weights is not None)}.",
    ]
    lines += [
        f"These tables, the plotted points, any ROC curve and the checks: {grid.problem.caveat}"
    ] * fit.problem.streamed
    described = [block for block in describe(Frame(used)).blocks() if not isinstance(block, Paragraph)]
    return [
        Paragraph(" ".join(lines)),
        *described,
        *(correlate(Frame(used), numeric).blocks() if len(numeric) > 1 else ()),
    ]


def _views(grid: Grid) -> Iterator[list[str]]:
    """The sets of variables that must be seen together, a numeric one first."""
    terms = grid.problem.design.terms.terms
    sets = [
        list(dict.fromkeys(name for node in term for name in node.names() if name in grid.variables)) for term in terms
    ]
    seen: list[set[str]] = []
    for names in sorted(sets, key=len, reverse=True):
        if not any(set(names) <= other for other in seen):
            seen.append(set(names))
            yield sorted(names, key=lambda name: grid.variables[name].levels is not None)[:3]


def _effect(fit: Regression, grid: Grid, names: list[str]) -> list[Block]:
    variables, labels = [grid.variables[name] for name in names], [grid.variables[name].label for name in names]
    predictions = effects(fit, names[0], by=names[1:])
    caption = " ".join(
        [f"Predicted {predictions.label} by {joined(labels)}, with 95% intervals.", *predictions.grid.notes(names)]
    )
    blocks: list[Block] = [Heading(" × ".join(labels)), Picture(predictions.plot(), caption)]
    if (levels := variables[0].levels) is not None:
        if max(len(v.levels.names) for v in variables if v.levels) > _MOST_COMPARED_LEVELS:
            return [
                *blocks,
                Paragraph(f"With {len(levels.names)} or more levels, the comparisons are left to emmeans()."),
            ]
        means = emmeans(fit, names[0], by=names[1:])
        return [*blocks, *means.blocks(), *means.pairs().blocks()]
    if len(names) > 1:
        blocks += simple_slopes(fit, names[0], by=names[1:]).blocks()
    if len(names) == 2:
        x, moderator = variables if variables[1].levels is None else reversed(variables)
        if x.levels is None or len(x.levels.names) <= 4:
            regions = johnson_neyman(fit, x.name, by=moderator.name)
            blocks += [
                *regions.blocks(),
                Picture(regions.plot(), f"The {regions.effect.name} along {moderator.label}."),
            ]
    return blocks


def _classification(fit: Regression) -> list[Block]:
    curve = roc(fit)
    return [*curve.blocks(), Picture(curve.plot(), "The ROC curve on the fitted rows."), *confusion(fit).blocks()]


def _checks(checks: Checks | None) -> list[Block]:
    return [*checks.blocks()[1:], Picture(checks.plot(), "Each check's picture.")] if checks else []


def _reproduction(fit: Regression) -> list[Block]:
    source = fit.problem.model.frame.source_code
    data = f"data = {source}  # with any changes made to it before fitting" if source else "data = ...  # your table"
    code = ["import lineal as li", data, f"fit = {fit.call}", "li.report(fit, to='report.html')"]
    versions = (f"{name} {version(name)}" for name in ("lineal", "numpy", "scipy", "pandas", "matplotlib"))
    return [
        Code("\n".join(code)),
        Paragraph(", ".join(itertools.chain([f"Python {platform.python_version()}"], versions)) + "."),
    ]

"""The analysis that a careful statistician would write of one fit."""

import platform
from dataclasses import replace
from functools import partial
from importlib.metadata import version

import pandas as pd

from lineal.analysis.describe.correlate import correlate
from lineal.analysis.describe.describe import describe
from lineal.analysis.diagnostics.check import Checks, check
from lineal.analysis.inference.anova import anova
from lineal.analysis.inference.effect_sizes import effect_sizes
from lineal.analysis.requirements import on_sample
from lineal.analysis.validation.confusion import confusion
from lineal.analysis.validation.roc import roc
from lineal.data.frame import Frame
from lineal.display.blocks import Block, Code, Heading, Paragraph, Picture, Table
from lineal.errors import counted
from lineal.formula.design import response_column
from lineal.models.core.anova_table import Anova
from lineal.models.core.capabilities import BinaryOutcome, LeastSquares
from lineal.models.core.model import Model
from lineal.models.marginal.grid import Grid
from lineal.reports.effects_section import effect_parts
from lineal.reports.results_words import results_paragraph
from lineal.reports.sections import Part, attempted, section
from lineal.reports.table import table

_MOST_DESCRIBED = 30
_LIBRARIES = ("lineal", "numpy", "scipy", "pandas", "matplotlib")


def full_analysis(fit: Model) -> list[Block]:
    has_terms = bool(fit.problem.design.widths)
    tests: Anova | None = None
    about_tests: list[Block] = []
    if has_terms and fit.estimates.converged:
        tests, about_tests = attempted(lambda: anova(fit, type=2))
    checks, about_checks = attempted(lambda: check(fit))
    grid = Grid(fit)

    term_tests: list[Part] = [lambda: [*(tests.blocks() if tests else []), *about_tests]]
    if has_terms and fit.capability(LeastSquares) is not None:
        term_tests.append(lambda: effect_sizes(fit).blocks())

    blocks = section("Results", lambda: [Paragraph(results_paragraph(fit, tests, checks))])
    blocks += section("Data", partial(_data, fit, grid))
    blocks += section("Model", *_coefficient_parts(fit))
    blocks += [_with_labels(block, fit) for block in section("Tests of terms", *term_tests)]
    if fit.estimates.converged:
        blocks += section("Effects", *effect_parts(fit, grid))
    if has_terms and fit.capability(BinaryOutcome) is not None:
        blocks += section("Classification", partial(_classification, fit))
    blocks += section("Checks", lambda: _checks(checks) + about_checks)
    blocks += section("Reproducing this report", partial(_reproduction, fit))
    return _without_repeats(blocks, set(fit.notes))


def _coefficient_parts(fit: Model) -> list[Part]:
    parts: list[Part] = [lambda: table(fit, uncertainty="interval", title="Coefficients").blocks()]
    ratio = fit.predictors[0].scale.coefficient_ratio
    if ratio:
        parts.append(lambda: table(fit, exponentiate=True, title=f"{ratio.capitalize()}s").blocks())
    return parts


def _with_labels(block: Block, fit: Model) -> Block:
    """Show a table of terms under their variables' labels, with × for an interaction."""
    if not isinstance(block, Table):
        return block
    terms = fit.problem.design.terms
    shown = {}
    for label, term in zip(terms.labels, terms.terms, strict=True):
        shown[label] = " × ".join(fit.problem.frame.label(node.label) for node in term)
    first, *others = block.columns
    return replace(block, columns=[[shown.get(cell, cell) for cell in first], *others])


def _without_repeats(blocks: list[Block], notes: set[str]) -> list[Block]:
    """Every result repeats the fit's notes, which a report needs only under its first table of coefficients."""
    start = next(i for i, block in enumerate(blocks) if block == Heading("Model", 2)) + 2
    kept = blocks[:start]
    for block in blocks[start:]:
        if isinstance(block, Table):
            kept.append(replace(block, notes=[note for note in block.notes if note not in notes]))
        elif isinstance(block, Paragraph):
            text = "\n".join(line for line in block.text.split("\n") if line not in notes)
            if text:
                kept.append(Paragraph(text))
        else:
            kept.append(block)
    return kept


def _used_data(fit: Model, grid: Grid) -> pd.DataFrame:
    """Return the model's columns on the rows used, with numbers that it treats as groups made categories."""
    model = grid.problem.model
    response, _ = response_column(model)
    names = [name for name in dict.fromkeys([*response.names(), *grid.variables]) if name in model.frame]
    used = pd.DataFrame({name: model.frame.series(name).array[model.positions] for name in names[:_MOST_DESCRIBED]})
    categorical = [name for name, variable in grid.variables.items() if variable.is_categorical]
    outcome = fit.capability(BinaryOutcome)
    if outcome is not None and outcome.is_level and response.kind == "name":
        categorical.append(response.value)
    used = used.astype({name: "category" for name in categorical if name in used and used[name].dtype.kind in "fiub"})
    used.attrs["labels"] = model.frame.labels
    return used


def _data(fit: Model, grid: Grid) -> list[Block]:
    problem = fit.problem
    lines = [*problem.frame.reading_note, *problem.dropped_note()]
    if problem.n_rows == problem.n_given:
        lines.append(f"All {counted(problem.n_rows, 'row')} were complete.")
    weighting = "" if grid.observed.weights is None else ", unweighted"
    lines.append(f"The tables describe the rows used{weighting}.")
    if problem.is_streamed:
        lines.append(f"These tables, the plotted points, any ROC curve and the checks: {grid.problem.caveats[-1]}")

    used = _used_data(fit, grid)
    blocks: list[Block] = [Paragraph(" ".join(lines))]
    blocks += [block for block in describe(Frame(used)).blocks() if not isinstance(block, Paragraph)]
    numeric = [str(name) for name in used if used[name].dtype.kind in "fiu"]
    if len(numeric) > 1:
        blocks += correlate(Frame(used), numeric).blocks()
    return blocks


def _classification(fit: Model) -> list[Block]:
    fit = on_sample(fit)
    curve = roc(fit)
    return [*curve.blocks(), Picture(curve.plot(), "The ROC curve on the fitted rows."), *confusion(fit).blocks()]


def _checks(checks: Checks | None) -> list[Block]:
    if checks is None:
        return []
    _, *under_heading = checks.blocks()
    return [*under_heading, Picture(checks.plot(), "Each check's picture.")]


def _reproduction(fit: Model) -> list[Block]:
    source = fit.problem.frame.source_code
    data = f"data = {source}  # with any changes made to it before fitting" if source else "data = ...  # your table"
    code = ["import lineal as li", data, f"fit = {fit.call}", "li.report(fit, to='report.html')"]
    versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _LIBRARIES)]
    return [Code("\n".join(code)), Paragraph(f"{', '.join(versions)}.")]

"""The appendix of a report: the checks, any classification, and the code that makes the report again."""

import platform
from dataclasses import replace
from importlib.metadata import version

from lineal.analysis.diagnostics.check import Checks
from lineal.analysis.requirements import on_sample
from lineal.analysis.validation.class_confusion import ClassConfusion
from lineal.analysis.validation.confusion import confusion
from lineal.analysis.validation.roc import roc
from lineal.display.blocks import Block, Code, Paragraph, Picture
from lineal.models.core.model import Model
from lineal.prose import join, paper_only, say, series

_LIBRARIES = ("lineal", "numpy", "scipy", "pandas", "matplotlib")


def checks_part(checks: Checks | None) -> list[Block]:
    if checks is None:
        return []
    doubts = [
        each.sentence
        for each, finding in zip(checks._statements(), checks.findings, strict=True)
        if finding.verdict != "ok"
    ]
    title = paper_only(say("Checks of the model's assumptions"))
    return [
        *map(Paragraph, doubts),
        replace(checks.table(), title=title, notes=checks.notes, key="checks"),
        *checks.term_tables(),
        Picture(checks.plot(), say("Evidence for each check")),
    ]


def classification_part(fit: Model) -> list[Block]:
    fit = on_sample(fit)
    curve = roc(fit)
    classified = confusion(fit)
    sentences = join(" ", [curve.apa(), classified.apa(), *curve.data.notes[1:]])
    return [Paragraph(sentences), Picture(curve.plot(), say("ROC curve on the fitted rows"))]


def classes_part(fit: Model) -> list[Block]:
    classified = confusion(on_sample(fit))
    assert isinstance(classified, ClassConfusion)
    counts = replace(classified.counts_table(), title=say("Predicted against observed classes"))
    return [Paragraph(join(" ", [classified.apa(), *classified.notes[1:2]])), counts]


def reproduction_part(fit: Model, checks: Checks | None, file_name: str | None) -> list[Block]:
    source = fit.problem.frame.source_code
    data = f"data = {source}  # with any changes made to it before fitting" if source else "data = ...  # your table"
    target = "" if file_name is None else f", to={file_name!r}"
    code = ["import lineal as li", data, f"fit = {fit.call}", f"li.report(fit{target})"]
    for finding in checks.findings if checks else []:
        if finding.verdict != "ok":
            code.append(f"# For {finding.check}, try: {finding.remedy}")
    versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in _LIBRARIES)]
    return [Code("\n".join(code)), Paragraph(f"The software was {series(versions)}.")]

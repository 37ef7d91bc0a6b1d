"""All of a model's assumptions, each with a verdict in plain words."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lineal.analysis.diagnostics.check_design import collinearity, influential_rows
from lineal.analysis.diagnostics.check_mean import binned_residuals, linearity
from lineal.analysis.diagnostics.check_spread import constant_variance, independence, normality, overdispersion
from lineal.analysis.diagnostics.finding import Finding, panel
from lineal.analysis.requirements import (
    on_sample,
    require_model,
    require_residuals,
)
from lineal.display import numbers
from lineal.display.blocks import Block, Heading, Paragraph, Table
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.models.core.capabilities import BinaryOutcome
from lineal.models.core.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEW_ROWS = 30


@dataclass(frozen=True, eq=False, repr=False)
class Checks(Result):
    """The result of `check`."""

    fit: Model
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        """Whether no check found a "problem"."""
        return all(finding.verdict != "problem" for finding in self.findings)

    def tidy(self) -> pd.DataFrame:
        """A row for each check. A remedy is given only where the verdict is "caution" or "problem"."""
        keys = ("check", "verdict", "measure", "size", "p_value", "message")
        columns = {key: [getattr(finding, key) for finding in self.findings] for key in keys}
        return tidy_frame(columns | {"remedy": [f.remedy if f.verdict != "ok" else "" for f in self.findings]})

    def blocks(self) -> list[Block]:
        rows = [
            (
                f.check.capitalize(),
                f.verdict,
                f.measure,
                numbers.fixed(f.size, 2),
                numbers.p_value(f.p_value).replace("NA", ""),
            )
            for f in self.findings
        ]
        table = Table(["", "Verdict", "Measure", "Size", "p"], list(zip(*rows, strict=True)), frozenset([0, 1, 2]))
        words = [
            f"{f.check.capitalize()}: {f.message}" + (f"\nTry: {f.remedy}" if f.verdict != "ok" else "")
            for f in self.findings
        ]
        few = [f"With {self.fit.n} rows, only gross faults can show."] if self.fit.n < _FEW_ROWS else []
        few += self.fit.problem.caveats if self.fit.problem.loaded().is_part else []
        return [Heading(f"Checks of {self.fit.formula}"), table, *map(Paragraph, words + few)]

    def plot(self) -> "Figure":
        from lineal.display.plots import style

        with style.panels(len(self.findings), columns=3, size=(3.1, 2.7)) as (figure, panels):
            for axes, finding in zip(panels, self.findings, strict=True):
                finding.draw(axes)
                look = {} if finding.verdict == "ok" else {"color": style.RED, "weight": "bold"}
                axes.set_title(f"{finding.check.capitalize()}: {finding.verdict}", **look)
        return figure


def check(fit: Model) -> Checks:
    """Check a fit's assumptions. A verdict other than "ok" needs a departure both beyond chance and large.

    >>> li.check(li.lm("y2 ~ x2", li.dataset("anscombe"))).tidy()[["check", "verdict"]].head(1)
           check  verdict
    0  linearity  problem
    """
    model = on_sample(require_model(fit, "check"))
    rows = require_residuals(model, "check", 3)
    estimates = model.estimates
    if not estimates.converged:
        remedy = "refit with method='firth'"
        draw = panel(rows, "residuals")
        return Checks(
            model, [Finding("separation", "problem", "", math.nan, math.nan, estimates.failure, remedy, draw)]
        )
    family = rows.fit.family
    findings = [linearity(rows)]
    if family is None:
        findings += [constant_variance(rows, estimates.is_robust), normality(rows)]
    else:
        findings.append(binned_residuals(rows))
        is_binary = model.capability(BinaryOutcome) and np.isin(rows.response, (0, 1)).all()
        if family.has_scale:
            findings.append(constant_variance(rows, estimates.is_robust))
        elif not is_binary:
            findings.append(overdispersion(rows, estimates.is_robust))
    if not rows.problem.is_part:  # A sample has no neighbours.
        findings.append(independence(model, rows))
    return Checks(model, [*findings, collinearity(rows, estimates.aliased_names), influential_rows(model, rows)])

"""All of a model's assumptions, each with a verdict in plain words."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.analysis.diagnostics.check_design import collinearity, influential_rows
from lineal.analysis.diagnostics.check_mean import binned_residuals, linearity
from lineal.analysis.diagnostics.check_spread import constant_variance, independence, normality, overdispersion
from lineal.analysis.diagnostics.finding import Finding, panel
from lineal.analysis.requirements import regression, require_residuals
from lineal.display import numbers
from lineal.display.blocks import Block, Heading, Paragraph, Table
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.models.core.regression import Regression
from lineal.models.glm.glm import GeneralisedModel
from lineal.numerics.glm.families import Binomial

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEW_ROWS = 30


@dataclass(frozen=True, eq=False, repr=False)
class Checks(Result):
    """The result of `check`."""

    fit: Regression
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
        few += [self.fit.problem.caveat] * self.fit.problem.is_part
        return [Heading(f"Checks of {self.fit.formula}"), table, *map(Paragraph, words + few)]

    def plot(self) -> "Figure":
        from lineal.display.plots import style

        with style.panels(len(self.findings), columns=3, size=(3.1, 2.7)) as (figure, panels):
            for axes, finding in zip(panels, self.findings, strict=True):
                finding.draw(axes)
                look = {} if finding.verdict == "ok" else {"color": style.RED, "weight": "bold"}
                axes.set_title(f"{finding.check.capitalize()}: {finding.verdict}", **look)
        return figure


def check(fit: Any) -> Checks:
    """Check a fit's assumptions. A verdict other than "ok" needs a departure both beyond chance and large.

    >>> li.check(li.lm("y2 ~ x2", li.dataset("anscombe"))).tidy()[["check", "verdict"]].head(1)
           check  verdict
    0  linearity  problem
    """
    model = regression(fit, "check").on_sample
    require_residuals(model, "check", 3)
    if isinstance(model, GeneralisedModel):
        if not model.converged:
            remedy, draw = "refit with method='firth'", panel(model, "residuals")
            return Checks(
                model, [Finding("separation", "problem", "", math.nan, math.nan, model.doubts[-1], remedy, draw)]
            )
        is_binary = isinstance(model.family, Binomial) and np.isin(model.response, (0, 1)).all()
        spread = [constant_variance(model)] if model.family.has_scale else [] if is_binary else [overdispersion(model)]
        findings = [linearity(model), binned_residuals(model), *spread]
    else:
        findings = [linearity(model), constant_variance(model), normality(model)]
    findings += [] if model.problem.is_part else [independence(model)]  # A sample has no neighbours.
    return Checks(model, [*findings, collinearity(model), influential_rows(model)])

"""All of a model's assumptions, each with a verdict in plain words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, get_args

import numpy as np
import pandas as pd

from lineal.analysis.diagnostics.check_categories import categorical_findings
from lineal.analysis.diagnostics.check_correlated import correlated_findings
from lineal.analysis.diagnostics.check_design import collinearity, influential_rows
from lineal.analysis.diagnostics.check_independence import independence
from lineal.analysis.diagnostics.check_inflated import inflated_findings
from lineal.analysis.diagnostics.check_linearity import linearity
from lineal.analysis.diagnostics.check_mean import binned_residuals
from lineal.analysis.diagnostics.check_mixed import mixed_findings
from lineal.analysis.diagnostics.check_spread import constant_variance, normality, overdispersion
from lineal.analysis.diagnostics.check_survey import survey_findings, survey_note
from lineal.analysis.diagnostics.check_zeros import zeros
from lineal.analysis.diagnostics.finding import Finding, Verdict, panel
from lineal.analysis.requirements import on_sample, require_model, require_residuals
from lineal.display.blocks import Block, Code, Heading, Paragraph, Table
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.display.tabulate import tabulate
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, warnings_noted
from lineal.models.core.capabilities import BinaryOutcome
from lineal.models.core.categories import Categories
from lineal.models.core.correlated_errors import CorrelatedErrors
from lineal.models.core.design_based import WeightedFit
from lineal.models.core.imputations import Imputations
from lineal.models.core.model import Model
from lineal.models.core.overdispersion import Overdispersion
from lineal.models.core.random_effects import RandomEffects
from lineal.models.core.residuals import Residuals
from lineal.numerics.glm.counts import Counts
from lineal.numerics.vector_glm.inflation_tests import Inflation
from lineal.prose import Text, console_only, either, paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEW_ROWS = 30
_MOST_IMPUTATIONS = 5
_TIDY_COLUMNS = ("check", "verdict", "measure", "size", "p_value", "message")


@dataclass(frozen=True, eq=False, repr=False)
class Checks(Result):
    """The result of `check`."""

    fit: Model
    findings: list[Finding]
    warnings: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether no check found a "problem"."""
        return all(finding.verdict != "problem" for finding in self.findings)

    @property
    def notes(self) -> list[str]:
        """What limits the checks."""
        notes = []
        if self.fit.n < _FEW_ROWS:
            notes.append(f"With {self.fit.n} rows, only gross faults can show.")
        if self.fit.capability(WeightedFit):
            notes.append(survey_note(self.fit))
        if self.fit.problem.loaded().is_part:
            notes.extend(self.fit.problem.caveats)
        return list(dict.fromkeys([*notes, *self.warnings]))

    def tidy(self) -> pd.DataFrame:
        """Return a row for each check. A remedy is given only where the verdict is "caution" or "problem"."""
        columns = {name: [getattr(finding, name) for finding in self.findings] for name in _TIDY_COLUMNS}
        columns["remedy"] = ["" if finding.verdict == "ok" else finding.remedy for finding in self.findings]
        return tidy_frame(columns)

    def blocks(self) -> list[Block]:
        paragraphs: list[Block] = []
        for finding in self.findings:
            paragraphs.append(Paragraph(_in_words(finding) + console_only(_remedy_line(finding))))
            if finding.verdict != "ok":
                paragraphs.append(Code(paper_only(f"Try: {finding.remedy}")))
        title = either(f"Checks of {self.fit.problem.formulas}", say("Checks of the model's assumptions"))
        return [Heading(title), self.table(), *self.term_tables(), *paragraphs, *map(Paragraph, self.notes)]

    def table(self) -> Table:
        """Return each check's verdict, with its measure and its test."""
        columns = {name: [getattr(finding, name) for finding in self.findings] for name in _TIDY_COLUMNS[:-1]}
        columns["check"] = [name.capitalize() for name in columns["check"]]
        headings = {"check": paper_only("Assumption"), "verdict": "Verdict", "measure": "Measure", "size": "Size"}
        return replace(tabulate(columns, headings, meanings={"size": "statistic"}), is_rounded=True)

    @property
    def by_term(self) -> pd.DataFrame:
        """An ordinal model's test of proportional odds for each term. Its p-values are not adjusted."""
        for finding in self.findings:
            if finding.by_term is not None:
                return tidy_frame(finding.by_term)
        raise LinealError("This fit has no test of proportional odds. Use tidy() for its checks.")

    def term_tables(self) -> list[Table]:
        """Return the table of any check that is made term by term."""
        headings = {"term": paper_only("Predictor"), "statistic": "χ²", "verdict": "Verdict"}
        note = "Each score test lets one term's effect differ by threshold. Verdicts allow for the number of terms."
        return [
            tabulate(finding.by_term, headings, title=say(f"Tests of {finding.check}"), notes=[note])
            for finding in self.findings
            if finding.by_term is not None
        ]

    def _statements(self) -> list[Statement]:
        return [Statement(_in_words(finding), finding.message, [finding.check]) for finding in self.findings]

    def plot(self) -> "Figure":
        """Draw the evidence for each verdict."""
        from lineal.display.plots import style

        with style.panels(len(self.findings), columns=2, size=(3.2, 2.1)) as (figure, panels):
            for axes, finding in zip(panels, self.findings, strict=True):
                finding.draw(axes)
                title = f"{finding.check.capitalize()}: {finding.verdict}"
                if finding.verdict == "ok":
                    axes.set_title(title)
                else:
                    axes.set_title(title, color=style.RED, weight="bold")
        return figure


def _in_words(finding: Finding) -> Text:
    name = finding.check.capitalize()
    if finding.message.startswith(f"{name}: "):  # A fit's own warning of separation names it already.
        return say("{}", finding.message)
    return say("{}: {}", name, finding.message)


def _remedy_line(finding: Finding) -> str:
    return "" if finding.verdict == "ok" else f"\nTry: {finding.remedy}"


def check(fit: Model) -> Checks:
    """Check a fit's assumptions. A "problem" needs a departure both beyond chance and large, or a fault of the design.

    >>> li.check(li.lm("y2 ~ x2", li.dataset("anscombe"))).tidy()[["check", "verdict"]].head(1)
           check  verdict
    0  linearity  problem
    """
    with warnings_noted() as warnings:
        model = on_sample(require_model(fit, "check"))
        imputations = model.capability(Imputations)
        if imputations is None:
            findings = _findings(model)
        else:
            checked = imputations.fits[:_MOST_IMPUTATIONS]
            model = checked[0]
            findings = _median_findings(checked)
    if imputations is not None:
        warnings.append(
            f"Each check was made in the first {len(checked)} imputations, and the median outcome is shown. Plots "
            "are of the first. Imputed values follow the model that made them, so they can hide a departure."
        )
    return Checks(model, findings, tuple(warnings))


def _median_findings(fits: Sequence[Model]) -> list[Finding]:
    """Return the middle finding of each check, in order of verdict and then of size."""
    by_check: dict[str, list[Finding]] = {}
    for fit in fits:
        for finding in _findings(fit):
            by_check.setdefault(finding.check, []).append(finding)

    def gravity(finding: Finding) -> tuple[int, float]:
        return get_args(Verdict).index(finding.verdict), float(np.nan_to_num(finding.size))

    return [sorted(findings, key=gravity)[len(findings) // 2] for findings in by_check.values()]


def _findings(model: Model) -> list[Finding]:
    if weighted := model.capability(WeightedFit):
        return survey_findings(model, weighted) if model.estimates.converged else _findings(weighted.model)
    random = model.capability(RandomEffects)
    if random is not None:
        return mixed_findings(model, random)
    errors = model.capability(CorrelatedErrors)
    if errors is not None:
        return correlated_findings(model, errors)
    if (inflation := model.capability(Inflation)) and (counts := model.capability(Counts)):
        return inflated_findings(model, inflation, counts)
    if categories := model.capability(Categories):
        return categorical_findings(model, categories)
    residuals = require_residuals(model, "check", least_df=3)
    if not model.estimates.converged:
        return [_separation(model, residuals)]

    findings = [linearity(model, residuals), *_distribution_findings(model, residuals)]
    if not residuals.problem.is_part:  # The rows of a sample are not neighbours.
        findings.append(independence(model, residuals))
    findings.append(collinearity(residuals, model.estimates.aliased_names))
    findings.append(influential_rows(model, residuals))
    return findings


def _separation(model: Model, residuals: Residuals) -> Finding:
    failure = model.estimates.failure
    # The fit's own message names Firth's method only for the families and links that have it.
    remedy = "refit with method='firth'" if "firth" in failure else "merge rare levels, or drop a term"
    return Finding(
        check="separation",
        verdict="problem",
        measure="",
        size=math.nan,
        p_value=math.nan,
        message=failure,
        remedy=remedy,
        draw=panel(residuals, "residuals"),
    )


def _distribution_findings(model: Model, residuals: Residuals) -> list[Finding]:
    """Check what the model's family assumes of the response."""
    family = residuals.fit.family
    is_robust = model.estimates.is_robust
    if family is None:
        return [constant_variance(residuals, is_robust), normality(model, residuals)]

    findings = [binned_residuals(residuals, family)]
    is_binary = model.capability(BinaryOutcome) and np.isin(residuals.response, (0, 1)).all()
    if family.has_scale:
        findings.append(constant_variance(residuals, is_robust))
    elif not is_binary:
        test = Overdispersion.of(residuals.pearson, residuals.fit.df_residual)
        findings.append(overdispersion(residuals, family, is_robust, test))
    if counts := model.capability(Counts):
        findings.append(zeros(model, residuals, counts))
    return findings

"""The findings of a zero-inflated model, whose parts are told one after the other."""

from dataclasses import dataclass, replace

import numpy as np

from lineal.analysis.inference.term_tests import terms_of_predictors
from lineal.display.statements import Statement
from lineal.models.core.anova_table import Anova
from lineal.models.core.component import component_names, component_of
from lineal.models.core.model import Model
from lineal.prose import Text, join, say
from lineal.reports.findings import Finding, Findings
from lineal.reports.follow_ups import FollowUp
from lineal.reports.response_words import ResponseWords

_OPENINGS = {
    "count": "The count part describes the rows that are not structural zeros.",
    "zero": "The zero part describes being a structural zero, which can have no other count.",
}


def component_findings(fit: Model, tests: Anova) -> list[Finding]:
    labels = [term.label for term in terms_of_predictors(fit.predictors)]
    findings = []
    for name in component_names(fit):
        rows = [j for j, label in enumerate(labels) if label.startswith(f"{name}: ")]
        columns = {key: [values[j] for j in rows] for key, values in tests.columns.items()}
        own = replace(tests, columns=columns, df_denominator=np.broadcast_to(tests.df_denominator, len(labels))[rows])
        for position, finding in enumerate(_PartFindings(component_of(fit, name), own, name).all()):
            told = finding.statement
            sentence = told.sentence if position else join(" ", [_OPENINGS[name], told.sentence])
            statement = Statement(sentence, told.figures, [f"{name}: {term}" for term in told.terms])
            findings.append(replace(finding, statement=statement, starts_paragraph=not position))
    return findings


@dataclass(frozen=True)
class _PartWords(ResponseWords):
    is_zero_part: bool

    @property
    def name(self) -> str:
        return say("being a structural zero") if self.is_zero_part else super().name

    @property
    def mean(self) -> str:
        return self.fit.predictors[0].mean_label if self.is_zero_part else say("mean {}", self.name)

    def change(self, estimate: float) -> Text:
        return self.ratio_change(
            estimate, say("the odds of {}", self.name) if self.is_zero_part else say("the {}", self.mean)
        )


class _PartFindings(Findings):
    def __init__(self, part: Model, tests: Anova, name: str) -> None:
        super().__init__(part, tests)
        self._part_name = name
        self._response = _PartWords(part, name == "zero")

    def _made(self, names: list[str], key: str) -> FollowUp | None:
        return super()._made(names, f"{self._part_name} {key}")

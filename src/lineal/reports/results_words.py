"""A results paragraph in APA style. It describes associations, and never claims a cause."""

import math
from collections.abc import Mapping
from typing import Any

from lineal.analysis.diagnostics.check import Checks
from lineal.analysis.inference.term_tests import TermColumns, terms_of_predictors
from lineal.analysis.requirements import described
from lineal.display import apa
from lineal.errors import counted
from lineal.formula.terms import Term
from lineal.models.core.anova_table import Anova
from lineal.models.core.model import Model
from lineal.models.core.wording import estimate_words, overall_words, readable_names

_MOST_TERMS = 20


def joined(items: list[str]) -> str:
    """Join words as a sentence does: "a, b and c"."""
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def _significance(p_value: float) -> str:
    return apa.significantly(p_value, 0.95, "significant", "not significant")


def results_paragraph(fit: Model, tests: Anova | None, checks: Checks | None) -> str:
    sentences = [_method_sentence(fit)]
    if not fit.estimates.converged:
        return f"{sentences[0]} {fit.estimates.failure}"
    p_value = fit.overall_test.p_value
    if not math.isnan(p_value):
        sentences.append(f"The model was {_significance(p_value)}, {overall_words(fit)}.")
    if tests is not None:
        sentences += _term_sentences(fit, tests)
    return " ".join([*sentences, *fit.problem.caveats, _checks_sentence(checks)])


def _method_sentence(fit: Model) -> str:
    problem = fit.problem
    kind = described(fit)
    sentence = f"A{kind[1:]} of {problem.response_label} was fitted to {counted(fit.n, 'observation')}"
    dropped = problem.n_given - problem.n_rows
    if dropped:
        sentence += f" ({dropped:,} more had missing values)"
    if fit.estimates.is_robust:
        sentence += f", with {fit.estimates.robust_method}"
    return f"{sentence}."


def _term_sentences(fit: Model, tests: Anova) -> list[str]:
    terms = terms_of_predictors(fit.predictors)
    variables_of = dict(zip(fit.problem.terms.labels, fit.problem.terms.terms, strict=True))
    rows = fit.tidy().to_dict("records")
    names = readable_names(fit, {})
    sentences = []
    for term, p_value in zip(terms[:_MOST_TERMS], tests.table["p_value"], strict=False):
        if term.containing or math.isnan(p_value):  # An effect inside an interaction has no one value.
            continue
        row = rows[term.columns[0]]
        variables = variables_of.get(term.label, ())
        if len(term.columns) == 1 and not math.isnan(row["p_value"]):
            sentences.append(_coefficient_sentence(fit, term, variables, row, names[row["term"]]))
        else:
            sentences.append(f"{_subject(fit, term, variables)} was {_significance(p_value)}, {tests.apa(term.label)}.")
    if len(terms) > _MOST_TERMS:
        sentences.append(f"The other {len(terms) - _MOST_TERMS} terms are in the tables.")
    return sentences


def _subject(fit: Model, term: TermColumns, variables: Term) -> str:
    labels = joined([fit.problem.frame.label(node.label) for node in variables]) or term.label
    return f"The interaction of {labels}" if len(variables) > 1 else f"The association with {labels}"


def _coefficient_sentence(fit: Model, term: TermColumns, variables: Term, row: Mapping[Any, Any], name: str) -> str:
    """Describe a term that has a single coefficient. A slope's direction is given if it is the response's too."""
    figures = estimate_words(fit, row, 0.95)
    verdict = _significance(row["p_value"])
    if len(variables) != 1:
        return f"{_subject(fit, term, variables)} was {verdict}, {figures}."
    is_slope = variables[0] not in fit.problem.design.codings
    if verdict == "significant" and is_slope and not fit.predictors[0].scale.is_decreasing:
        direction = "positive" if row["estimate"] > 0 else "negative"
        return f"{_subject(fit, term, variables)} was significant and {direction}, {figures}."
    return f"The association with {name} was {verdict}, {figures}."


def _checks_sentence(checks: Checks | None) -> str:
    if checks is None:
        return "The model's assumptions could not be checked."
    doubts = [finding.check for finding in checks.findings if finding.verdict != "ok"]
    if doubts:
        return f"The checks raised concerns about {joined(doubts)}, so these results should be read with care."
    return "The checks found no clear departure from the model's assumptions."

"""A results paragraph in APA style. It describes associations, and never claims a cause."""

import math

from lineal.analysis.diagnostics.check import Checks
from lineal.analysis.inference.anova_table import Anova
from lineal.display import apa
from lineal.errors import counted
from lineal.models.core.regression import Regression
from lineal.models.glm.glm import GeneralisedModel
from lineal.reports.table import readable_names

_MOST_TERMS = 20


def joined(items: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def _kind(fit: Regression) -> str:
    if not isinstance(fit, GeneralisedModel):
        return "linear regression" if fit.function == "lm" else "generalised least-squares regression"
    logistic = (fit.family.name, fit.settings.link.name) == ("binomial", "logit")
    name = "logistic regression" if logistic else f"{fit.family.name} regression with a {fit.settings.link.name} link"
    return "Firth-penalised " * fit.settings.firth + name


def results_paragraph(fit: Regression, tests: Anova | None, checks: Checks | None) -> str:
    design, model = fit.problem.design, fit.problem.model
    dropped, terms, names = model.n_given - model.n_rows, design.terms, readable_names(fit, {})
    left_out = f" ({dropped:,} more had missing values)" if dropped else ""
    errors = f", with {fit.covariance.description}" if fit.robust else ""
    sentences = [
        f"A {_kind(fit)} of {fit.response_label} was fitted to {counted(fit.n, 'observation')}{left_out}{errors}."
    ]
    if isinstance(fit, GeneralisedModel) and not fit.converged:
        return " ".join([*sentences, *fit.doubts])
    if fit.figures["df"] and not math.isnan(p_value := fit.figures["p_value"]):
        sentences.append(
            f"The model was {apa.significantly(p_value, 0.95, '', 'not ')}significant, {fit.model_words()}."
        )
    rows = fit.tidy().to_dict("records")
    for t, (term, label, span) in list(enumerate(zip(terms.terms, terms.labels, design.term_columns, strict=True)))[
        :_MOST_TERMS
    ]:
        if terms.containing(t) or tests is None or math.isnan(p_value := tests.table["p_value"][t]):
            continue  # An effect inside an interaction has no one value.
        row, parts = rows[span[0]], joined([model.frame.label(node.label) for node in term])
        single = len(span) == 1 and not math.isnan(row["estimate"])
        figures = fit.estimate_words(row, 0.95) if single else tests.apa(label)
        significant = (row["p_value"] if single else p_value) < 0.05
        if len(term) > 1:
            sentences.append(f"The interaction of {parts} was {'' if significant else 'not '}significant, {figures}.")
        elif single and significant and term[0] not in design.codings and fit.scale.link.name != "inverse":
            direction = "positive" if row["estimate"] > 0 else "negative"
            sentences.append(f"The association with {parts} was significant and {direction}, {figures}.")
        else:
            subject = names[row["term"]] if single else parts
            sentences.append(
                f"The association with {subject} was {'' if significant else 'not '}significant, {figures}."
            )
    sentences += [f"The other {len(terms.terms) - _MOST_TERMS} terms are in the tables."] * (
        len(terms.terms) > _MOST_TERMS
    )
    sentences += [fit.problem.caveat] * bool(fit.problem.caveat)
    if checks is None:
        return " ".join([*sentences, "The model's assumptions could not be checked."])
    if doubts := [finding.check for finding in checks.findings if finding.verdict != "ok"]:
        return " ".join(
            [
                *sentences,
                f"The checks raised concerns about {joined(doubts)}, so these results should be read with care.",
            ]
        )
    return " ".join([*sentences, "The checks found no clear departure from the model's assumptions."])

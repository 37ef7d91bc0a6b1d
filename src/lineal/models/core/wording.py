"""A model's coefficients and its overall test, in words and in a table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, Table
from lineal.display.columns import Intervals, Numbers, Precision, Stub, intervals
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import in_order, tabulate
from lineal.display.tidy import records
from lineal.formula.labels import Labels, named_term, variable_label
from lineal.formula.terms import Terms
from lineal.models.core.problem import Problem
from lineal.models.core.protocol import ModelProtocol
from lineal.models.core.stubs import design_stubs
from lineal.models.core.vcov_options import cluster_roles
from lineal.numerics.arrays import Array
from lineal.prose import Text, capitalised, console_only, either, join, paper_only, say, series

_SHARES_OF_FIT = {
    "r_squared": "R² = {}",
    "adj_r_squared": "adjusted R² = {}",
    "r2_marginal": "marginal R² = {}",
    "r2_conditional": "conditional R² = {}",
}
_RATIO_SYMBOLS = {"odds ratio": "OR"}
_LARGEST_EXPONENT = 700
_MOST_TERMS_NAMED = 12


def overall_words(fit: ModelProtocol) -> Text:
    """Return the test of the whole model in APA style, with its R² if it has one."""
    figures = fit.statistics
    shares = {template: figures.get(key, math.nan) for key, template in _SHARES_OF_FIT.items()}
    parts = [say(template, apa.bounded(share)) for template, share in shares.items() if not math.isnan(share)]
    parts.append(fit.overall_test.apa())
    nagelkerke = figures.get("r2_nagelkerke", math.nan)
    if not math.isnan(nagelkerke):
        parts.append(say("Nagelkerke R² = {}", apa.bounded(nagelkerke)))
    return join(", ", parts)


def shared_ratio(fit: ModelProtocol) -> str:
    """Say what any of a model's exponentiated coefficients can be called. It is empty if they are no ratios."""
    names = {predictor.scale.coefficient_ratio for predictor in fit.predictors}
    return names.pop() if len(names) == 1 else "ratio"


def ratio_symbol(ratio: str) -> Text:
    """Return what stands for a kind of ratio in a sentence. Its name may hold the user's own words."""
    return say(_RATIO_SYMBOLS[ratio]) if ratio in _RATIO_SYMBOLS else Text(ratio)


def ratio_heading(ratio: str) -> Text:
    return ratio_symbol(ratio) if ratio in _RATIO_SYMBOLS else Text(ratio[:1].upper() + ratio[1:])


def exponentiated(values: Any) -> Array:
    return np.asarray(np.exp(np.where(np.isinf(values), values, np.minimum(values, _LARGEST_EXPONENT))))


def estimate_words(
    fit: ModelProtocol, row: Mapping[Any, Any], level: float, symbol: str = "b", *, ratio_name: str | None = None
) -> Text:
    """Return a row of a tidy table in APA style. Under a log or logit link, the interval is the ratio's."""
    estimate = row["estimate"]
    if math.isnan(estimate):
        return say("not estimable")
    if math.isinf(estimate):
        return say("infinite, owing to separation")
    if math.isnan(row["std_error"]):
        return say("{} = {}, with no standard error or test", say(symbol), apa.value(estimate))

    ends = [row["conf_low"], row["conf_high"]]
    decimals = apa.decimals_for(estimate, row["std_error"], *ends)
    words = say("{} = {}, SE = {}", say(symbol), apa.fixed(estimate, decimals), apa.fixed(row["std_error"], decimals))
    test = apa.t_test(row["statistic"], row["p_value"], row.get("df", fit.estimates.common_df))
    if ratio_name is None:
        ratio_name = shared_ratio(fit)
    if not ratio_name:
        return join(", ", [words, apa.interval(ends[0], ends[1], level, decimals=decimals), test])
    ratio, low, high = exponentiated([estimate, *ends])
    return say(
        "{}, {}, {} = {}", words, test, ratio_symbol(ratio_name), apa.with_interval(ratio, low, high, level, null=1)
    )


def intercept_names(fit: ModelProtocol) -> set[str]:
    names = fit.estimates.names
    return {names[predictor.columns[0]] for predictor in fit.predictors if predictor.design.terms.intercept}


def threshold_names(fit: ModelProtocol) -> set[str]:
    """Return the names of the coefficients that are thresholds, whose exponentials are no ratios."""
    return {predictor.name for predictor in fit.predictors if predictor.has_threshold}


def coefficient_stubs(fit: ModelProtocol, labels: Labels | None = None) -> list[Stub]:
    """Name each coefficient for a paper. One that is in no design keeps its own name."""
    names = fit.estimates.names
    stubs = [Stub(name, name) for name in names]
    for predictor in fit.predictors:
        of_design = design_stubs(fit.problem, predictor.design, labels)
        for position, stub in zip(predictor.columns, of_design, strict=True):
            if predictor.has_threshold or not predictor.name:
                stubs[position] = stub
            else:
                is_part = bool(predictor.component)
                stubs[position] = Stub(names[position], stub.in_full, predictor.name, "", not is_part, is_part)
        if predictor.has_threshold:
            stubs[predictor.columns[0]] = Stub(predictor.name, predictor.name.replace("|", " | "), "Threshold")
    return stubs


def coefficient_statements(fit: ModelProtocol, level: float, symbol: str = "b") -> list[Statement]:
    """Return a finding for each coefficient. An intercept has no sentence unless it is all that there is."""
    rows = records(fit.estimates.coefficient_columns(level))
    intercepts = intercept_names(fit)
    thresholds = threshold_names(fit)
    ratios = {j: each.scale.coefficient_ratio for each in fit.predictors for j in each.columns.tolist()}
    terms = _terms_by_position(fit)
    statements = []
    for j, (stub, row) in enumerate(zip(coefficient_stubs(fit), rows, strict=True)):
        words = estimate_words(fit, row, level, symbol, ratio_name="" if stub.name in thresholds else ratios.get(j))
        statement = labelled(stub.in_full, words, stub.name, *terms.get(j, ()))
        is_silent = stub.name in intercepts and len(rows) > len(intercepts)
        statements.append(statement._replace(sentence="") if is_silent else statement)
    return statements


def _terms_by_position(fit: ModelProtocol) -> dict[int, tuple[str, str]]:
    """Return each coefficient's term as it was typed, and without the calls that only tell R a variable's type."""
    found: dict[int, tuple[str, str]] = {}
    for predictor in fit.predictors:
        design = predictor.design
        for term, columns in zip(design.terms.terms, design.term_columns, strict=True):
            names = (str(named_term(term, {})), ":".join(variable_label(node, {}) for node in term))
            found |= {int(predictor.columns[j]): names for j in columns}
    return found


def terms_in_words(problem: Problem) -> Text:
    """Name a model's terms, as in "age, sex, and age × sex", with those of any zero part."""
    words = _listed_terms(problem.terms, problem.frame.labels)
    if problem.terms.zero is None:
        return words
    return say(
        "{} in the count part and {} in the zero part", words, _listed_terms(problem.terms.zero, problem.frame.labels)
    )


def _listed_terms(terms: Terms, labels: Labels) -> Text:
    names = [named_term(term, labels) for term in terms.terms]
    if len(names) > _MOST_TERMS_NAMED:
        return say("{} terms", len(names))
    return series(names) if names else say("the intercept alone")


def model_names(fits: Sequence[ModelProtocol]) -> tuple[list[str], list[str]]:
    """Return each fit's formula for the console and its number for a paper, and the notes that explain those."""
    names: list[str] = []
    notes: list[str] = []
    for number, fit in enumerate(fits, 1):
        names.append(either(fit.problem.formulas, f"Model {number}"))
        notes.append(paper_only(say("Model {} has {}.", number, terms_in_words(fit.problem))))
    return names, notes


def regression_title(fit: ModelProtocol) -> Text:
    return say("{} predicting {}", capitalised(say(fit.title)), fit.problem.response_label)


def coefficient_table(fit: ModelProtocol, more_columns: Mapping[str, Array] | None = None) -> Table:
    """Return the table of coefficients. Under a log or logit link, a paper has the ratios' intervals."""
    letter = "z" if fit.estimates.common_df == math.inf else "t"
    headings = {
        "term": paper_only("Predictor"),
        "estimate": either("Estimate", say("b")),
        "statistic": either(f"{letter} value", say(letter)),
        "p_value": either(f"Pr(>|{letter}|)", say("p")),
    }
    columns = {"term": coefficient_stubs(fit), **fit.estimates.coefficient_columns(0.95), **(more_columns or {})}
    table = tabulate(
        in_order(columns, *(more_columns or ()), "df", "statistic", "p_value"),
        headings,
        title=console_only("Coefficients:"),
        notes=list(map(paper_only, [_fit_note(fit), *fit.notes])),
        stars=True,
        marks_missing=True,
        not_in_console=["conf_low"],
    )
    ratio = shared_ratio(fit)
    if not ratio:
        return table
    has_ratio = np.where(np.isin(fit.estimates.names, list(threshold_names(fit))), np.nan, 1.0)
    ratios, lows, highs = (
        exponentiated(columns[key] * has_ratio).tolist() for key in ("estimate", "conf_low", "conf_high")
    )
    precision = Precision(ratios, None, lows, highs)
    return replace(
        table,
        columns=[
            *(column for column in table.columns if not isinstance(column, Intervals)),
            Numbers(ratio_heading(ratio), ratios, "ratio", precision, only="paper"),
            replace(intervals(lows, highs, 0.95, "ratio", precision), only="paper"),
        ],
    )


def _fit_note(fit: ModelProtocol) -> Text:
    note = say("N = {}.", fit.n)
    if not math.isnan(fit.overall_test.p_value):
        note += say(" {}.", capitalised(overall_words(fit)))
    return note


def summary_blocks(
    fit: ModelProtocol,
    heading: str,
    lines: Sequence[str],
    *others: Block,
    more_columns: Mapping[str, Array] | None = None,
) -> list[Block]:
    """Return a model's summary. The `heading` and the `lines` on its fit are the console's."""
    return [
        Heading(either(f"{heading}: {fit.problem.formulas}", regression_title(fit))),
        coefficient_table(fit, more_columns),
        *others,
        Paragraph(console_only(join("\n", [*lines, *fit.notes]))),
    ]


def null_model_line(fit: ModelProtocol) -> list[str]:
    return [f"Against the null model: {overall_words(fit)}"] if fit.overall_test.df else []


def level_note(level: float) -> Text:
    """A paper has the level in its column's heading."""
    return console_only(f"Intervals are {numbers.percent(level)}.")


def written_call(function: str, problem: Problem, arguments: Mapping[str, str]) -> str:
    """Return the code that gives a fit. `arguments` are the model's own options, already written as code."""
    options = {role: repr(value) if isinstance(value, str) else "..." for role, value in problem.options.items()}
    ways = [options.pop(role) for role in cluster_roles(problem)]
    if ways:
        options["cluster"] = ways[0] if len(ways) == 1 else f"[{', '.join(ways)}]"
    if problem.contrasts:
        options["contrasts"] = repr(problem.contrasts)
    options |= arguments
    data = "data"
    if problem.frame.sampling is not None:
        data = problem.frame.sampling.code
        options = {name: value for name, value in options.items() if name not in ("weights", "vcov")}
    written = "".join(f", {name}={value}" for name, value in options.items())
    return f"{function}({problem.terms.formula.text!r}, {data}{written})"

"""A model's coefficients and its overall test, in words and in the console's table."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Table, tabulate
from lineal.errors import LinealError, suggestion
from lineal.formula.design import INTERCEPT, Design
from lineal.formula.syntax import Node
from lineal.models.core.problem import Problem
from lineal.models.core.protocol import ModelProtocol
from lineal.models.core.vcov_options import cluster_roles

_SHARES_OF_FIT = {"r_squared": "R²", "adj_r_squared": "adjusted R²"}
_FACTOR_WRAPPERS = ("factor", "as.factor", "relevel", "ordered", "C")
_LARGEST_EXPONENT = 700


def overall_words(fit: ModelProtocol) -> str:
    """Return the test of the whole model in APA style, with its R² if it has one."""
    figures = fit.statistics
    parts = [f"{symbol} = {apa.bounded(figures[key])}" for key, symbol in _SHARES_OF_FIT.items() if key in figures]
    parts.append(fit.overall_test.apa())
    nagelkerke = figures.get("r2_nagelkerke", math.nan)
    if not math.isnan(nagelkerke):
        parts.append(f"Nagelkerke R² = {apa.bounded(nagelkerke)}")
    return ", ".join(parts)


def estimate_words(fit: ModelProtocol, row: Mapping[Any, Any], level: float, symbol: str = "b") -> str:
    """Return a row of a tidy table in APA style. Under a log or logit link, the interval is the ratio's."""
    if math.isnan(row["estimate"]):
        return "not estimable"
    if math.isinf(row["estimate"]):
        return "infinite, owing to separation"
    if math.isnan(row["std_error"]):
        return f"{symbol} = {apa.value(row['estimate'])}, with no standard error or test"
    estimate = f"{symbol} = {apa.value(row['estimate'])}, SE = {apa.value(row['std_error'])}"
    test = apa.t_test(row["statistic"], row["p_value"], row.get("df", fit.estimates.common_df))
    ratio_name = fit.predictors[0].scale.coefficient_ratio
    if not ratio_name:
        return f"{estimate}, {apa.interval(row['conf_low'], row['conf_high'], level)}, {test}"
    if ratio_name == "odds ratio":
        ratio_name = "OR"
    ratio, low, high = np.exp(np.minimum([row["estimate"], row["conf_low"], row["conf_high"]], _LARGEST_EXPONENT))
    return f"{estimate}, {test}, {ratio_name} = {apa.value(ratio)}, {apa.interval(low, high, level)}"


def intercept_names(fit: ModelProtocol) -> set[str]:
    names = fit.estimates.names
    return {names[predictor.columns[0]] for predictor in fit.predictors if predictor.design.terms.intercept}


def model_words(fit: ModelProtocol, table: pd.DataFrame, term: str | None, level: float) -> str:
    """Return the model's test and a line for each coefficient of its tidy table, or one coefficient's figures."""
    rows = {row["term"]: row for row in table.to_dict("records")}
    if term is not None:
        if term not in rows:
            raise LinealError(f"The model has no coefficient '{term}'. {suggestion(term, rows)}")
        return estimate_words(fit, rows[term], level)
    lines = []
    if not math.isnan(fit.overall_test.p_value):
        lines.append(f"The model of {fit.problem.response_label}: {overall_words(fit)}.")
    intercepts = intercept_names(fit)
    slopes = [name for name in rows if name not in intercepts]
    for name in slopes or rows:
        lines.append(f"{name}: {estimate_words(fit, rows[name], level)}.")
    return "\n".join(lines)


def coefficient_table(fit: ModelProtocol) -> Table:
    """Return the table of coefficients as R prints it."""
    letter = "z" if fit.estimates.common_df == math.inf else "t"
    headings = {"statistic": f"{letter} value", "p_value": f"Pr(>|{letter}|)"}
    tidy = fit.tidy()
    shown = [name for name in ("term", "estimate", "std_error", "df", "statistic", "p_value") if name in tidy]
    return tabulate(tidy[shown], headings, title="Coefficients:", stars=True, missing="NA", decimals={"df": 1})


def written_call(function: str, problem: Problem, arguments: Mapping[str, str]) -> str:
    """Return the code that gives a fit. `arguments` are the model's own options, already written as code."""
    options = {role: repr(value) if isinstance(value, str) else "..." for role, value in problem.options.items()}
    ways = [options.pop(role) for role in cluster_roles(problem)]
    if ways:
        options["cluster"] = ways[0] if len(ways) == 1 else f"[{', '.join(ways)}]"
    if problem.contrasts:
        options["contrasts"] = repr(problem.contrasts)
    written = "".join(f", {name}={value}" for name, value in {**options, **arguments}.items())
    return f"{function}({problem.terms.formula.text!r}, data{written})"


def readable_names(fit: ModelProtocol, labels: Mapping[str, str]) -> dict[str, str]:
    """Return each coefficient's name for a paper. A coefficient that is in no design keeps its own."""
    names = fit.estimates.names
    readable = {name: name for name in names}
    for predictor in fit.predictors:
        of_design = readable_design_names(fit.problem, predictor.design, labels)
        for position, name in zip(predictor.columns, of_design.values(), strict=True):
            readable[names[position]] = f"{predictor.name}: {name}" if predictor.name else name
    return readable


def readable_design_names(problem: Problem, design: Design, labels: Mapping[str, str]) -> dict[str, str]:
    """Return each column's name with variable labels, levels in brackets and × for an interaction."""
    frame = problem.frame
    labels = {**frame.labels, **labels}
    names = [INTERCEPT] if design.terms.intercept else []
    for term, suffixes in zip(design.terms.terms, design.suffixes, strict=True):
        pieces = []
        for node, ends in zip(term, suffixes, strict=True):
            label = _variable_label(node, labels)
            pieces.append([f"{label} [{end}]" if end else label for end in ends])
        names += [" × ".join(reversed(combination)) for combination in itertools.product(*reversed(pieces))]
    readable = dict(zip(design.names, names, strict=True))
    for raw in readable:
        if raw in labels and raw not in frame:  # The user has labelled this one coefficient.
            readable[raw] = labels[raw]
    return readable


def _variable_label(node: Node, labels: Mapping[str, str]) -> str:
    plain = node.label
    if node.value in _FACTOR_WRAPPERS and node.children:
        plain = node.children[0].label
    return labels.get(node.text, labels.get(plain, plain))

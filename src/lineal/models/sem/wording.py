"""A structural model's parameters and fit, in words and in tables."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Table
from lineal.display.columns import Column, Numbers, Stub, intervals
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.formula.labels import Labels
from lineal.models.sem.fit_measures import RMSEA_LEVEL
from lineal.prose import either, join, paper_only, say

Parameter = Mapping[Hashable, Any]  # This is a row of the tidy table.

_LEVEL = 0.95
_SECTIONS = {
    "=~": either("Loadings:", say("Factor loadings")),
    "~": either("Regressions:", say("Path coefficients")),
    "~~": either("Variances and covariances:", say("Variances and covariances")),
    "~1": either("Intercepts:", say("Intercepts")),
    "|": either("Thresholds:", say("Thresholds")),
    ":=": either("Defined:", say("Defined parameters")),
}
_STUB_HEADINGS = {"=~": "Factor and indicator", "~": "Outcome and predictor"}
_TESTED = ["estimate", "std_error", "conf_low", "conf_high", "statistic", "p_value", "std_all"]


def parameter_term(row: Parameter) -> str:
    """Return a parameter's name in the model's syntax, such as y~x."""
    return str(row["lhs"]) if row["op"] == ":=" else f"{row['lhs']}{row['op']}{row['rhs']}"


def parameter_words(row: Parameter, labels: Labels) -> str:
    """Name a parameter in full, as in "ability by vocabulary"."""
    left = labels.get(row["lhs"], row["lhs"])
    right = labels.get(row["rhs"], row["rhs"])
    if row["op"] == "~~" and row["lhs"] == row["rhs"]:
        return f"Variance of {left}"
    return {
        "=~": f"{left} by {right}",
        "~": f"{left} on {right}",
        "~~": f"{left} with {right}",
        "~1": f"Intercept of {left}",
        "|": f"Threshold {right.removeprefix('t')} of {left}",
        ":=": left,
    }[row["op"]]


def _stub(row: Parameter, labels: Labels) -> Stub:
    """In a paper, indicators stand under their factor, and predictors under their outcome."""
    name = row["lhs"] if row["op"] == ":=" else f"{row['lhs']} {row['op']} {row['rhs']}"
    if row["label"] and row["op"] != ":=":
        name += f" ({row['label']})"
    left = labels.get(row["lhs"], row["lhs"])
    right = labels.get(row["rhs"], row["rhs"])
    if row["op"] in ("=~", "~"):
        return Stub(name, right, left)
    if row["op"] == "~~" and row["lhs"] == row["rhs"]:
        return Stub(name, left, "Variances, or residual variances")
    if row["op"] == "~~":
        return Stub(name, parameter_words(row, labels), "Covariances")
    if row["op"] == "|":
        return Stub(name, f"Threshold {right.removeprefix('t')}", left)
    return Stub(name, left)


def parameter_tables(tidy: pd.DataFrame, labels: Labels, r_squared: "pd.Series[float]") -> list[Table]:
    """Return a table for each kind of parameter that the model has."""
    tables = []
    for op, title in _SECTIONS.items():
        section = tidy[tidy["op"] == op]
        if section.empty:
            continue
        if op == "~~":
            section = section.iloc[(section["lhs"] == section["rhs"]).to_numpy().argsort(kind="stable")]
        is_fixed = section["std_error"] == 0
        columns: dict[str, Any] = {"term": [_stub(row, labels) for row in section.to_dict("records")]}
        columns |= {key: section[key] for key in _TESTED}
        columns |= {key: section[key].mask(is_fixed) for key in ("std_error", "conf_low", "conf_high")}
        notes = ["A parameter with no standard error is fixed."] if is_fixed.any() else []
        if op == "=~":
            columns["r_squared"] = [r_squared.get(name, math.nan) for name in section["rhs"]]
        elif op == "~":
            shares = [
                say("{} for {}", apa.bounded(r_squared[name]), labels.get(name, name))
                for name in section["lhs"].unique()
            ]
            notes.append(say("R² is {}.", join(", ", shares)))
        headings = {
            "term": paper_only(_STUB_HEADINGS.get(op, "Parameter")),
            "estimate": either("Estimate", say("b") if op in _STUB_HEADINGS else "Estimate"),
            "statistic": say("z"),
            "std_all": either("Std.", "β" if op in _STUB_HEADINGS else "Standardised"),
        }
        table = tabulate(
            columns,
            headings,
            meanings={"std_all": "statistic", "r_squared": "bounded"},
            title=title,
            notes=list(map(paper_only, notes)),
            not_in_console=["r_squared"],
        )
        tables.append(table)
    return tables


def parameter_statements(tidy: pd.DataFrame, labels: Labels) -> list[Statement]:
    """Return a finding for each free parameter. Only a regression or a defined parameter has a sentence."""
    statements = []
    for row in tidy[tidy["std_error"] > 0].to_dict("records"):
        estimate = apa.with_interval(row["estimate"], row["conf_low"], row["conf_high"], _LEVEL)
        test = apa.t_test(row["statistic"], row["p_value"], math.inf)
        figures = say("b = {}, {}, β = {}", estimate, test, apa.fixed(row["std_all"], 2))
        spaced = f"{row['lhs']} {row['op']} {row['rhs']}"
        statement = labelled(parameter_words(row, labels), figures, parameter_term(row), spaced, row["label"])
        statements.append(statement if row["op"] in ("~", ":=") else statement._replace(sentence=""))
    return statements


def fit_statement(figures: Mapping[str, float], *, is_scaled: bool, briefly: bool = False) -> Statement:
    """Return the test of fit and the indices. Said `briefly`, they have no opening words."""
    if figures["df"] == 0:
        return Statement("The model is saturated, so its fit cannot be tested.", "saturated", ["(Model)"])
    symbol = ("Scaled χ²" if briefly else "scaled χ²") if is_scaled else "χ²"
    words = say(
        "{}, CFI = {}, TLI = {}, RMSEA = {}, {}, SRMR = {}",
        apa.test(symbol, figures["chisq"], figures["p_value"], figures["df"]),
        *(apa.bounded(figures[key], 3) for key in ("cfi", "tli", "rmsea")),
        apa.interval(figures["rmsea_low"], figures["rmsea_high"], RMSEA_LEVEL, unit=True, decimals=3),
        apa.bounded(figures["srmr"], 3),
    )
    return Statement(words + "." if briefly else say("The model's fit was {}.", words), words, ["(Model)"])


def fit_table(figures: Mapping[str, float], notes: Sequence[str]) -> Table:
    """Return the measures of fit in one row, for a paper."""
    columns: list[Column] = [
        Numbers("χ²", [figures["chisq"]], "statistic"),
        Numbers(say("df"), [figures["df"]], "df"),
        Numbers(say("p"), [figures["p_value"]], "p", marks_missing=True),
        *(Numbers(key.upper(), [figures[key]], "index", marks_missing=True) for key in ("cfi", "tli", "rmsea")),
        intervals([figures["rmsea_low"]], [figures["rmsea_high"]], RMSEA_LEVEL, "index"),
        Numbers("SRMR", [figures["srmr"]], "index"),
        *(Numbers(key.upper(), [figures[key]], "criterion") for key in ("aic", "bic") if key in figures),
    ]
    return Table(
        columns, say("Fit of the structural equation model"), ["The interval is RMSEA's.", *notes], only="paper"
    )

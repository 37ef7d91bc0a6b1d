"""A structural model's parameters and fit, in words."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Table
from lineal.display.columns import Column, Numbers, intervals
from lineal.display.statements import Statement, labelled
from lineal.formula.labels import Labels
from lineal.models.sem.estimation import Estimator
from lineal.models.sem.options import Method
from lineal.models.sem.parameters import parameter_name
from lineal.numerics.distributions.noncentral import RMSEA_LEVEL
from lineal.numerics.sem.discrepancy import GroupPoint
from lineal.prose import say

Parameter = Mapping[Any, Any]  # This is a row of the tidy table.

_LEVEL = 0.95
_METHODS: dict[Method, str] = {
    "ML": "maximum likelihood",
    "MLM": "maximum likelihood with robust errors and Satorra-Bentler scaling (MLM)",
    "MLR": "maximum likelihood with robust errors and Yuan-Bentler scaling (MLR)",
    "WLSMV": "diagonally weighted least squares on probit latent responses",
}
_SCALINGS: dict[Method, str] = {
    "MLM": "χ² and the indices computed from it are scaled (MLM, Satorra-Bentler).",
    "MLR": "χ² is scaled, and CFI, TLI, and RMSEA are robust (MLR).",
    "WLSMV": "χ² and the indices computed from it are scaled (WLSMV).",
}


def method_words(estimator: Estimator[GroupPoint]) -> str:
    """Return the words that follow "fitted by"."""
    words = _METHODS[estimator.method]
    return f"full-information {words}" if estimator.is_fiml else words


def scaling_notes(method: Method) -> list[str]:
    """Return a sentence on how the measures of fit were corrected, if they were."""
    return [_SCALINGS[method]] if method in _SCALINGS else []


def in_group(words: str, group: str) -> str:
    """Follow some words with their group, if there is one."""
    return say("{} ({})", words, apa.level_name(group)) if group else words


def with_terms(tidy: pd.DataFrame) -> list[tuple[Parameter, str]]:
    """Return each row of a tidy table with its name, such as y~x, or y~x.g2 in the second group."""
    groups = list(dict.fromkeys(tidy.get("group", [""])))
    rows = tidy.to_dict("records")
    return [
        (row, parameter_name(parameter_term(row), groups.index(row["group"]) if row.get("group") else 0))
        for row in rows
    ]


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
        "~*~": f"Scaling factor of {left}",
        ":=": left,
    }[row["op"]]


def parameter_statements(tidy: pd.DataFrame, labels: Labels) -> list[Statement]:
    """Return a finding for each free parameter. Only a regression or a defined parameter has a sentence."""
    statements = []
    for row, term in with_terms(tidy):
        if not row["std_error"] > 0:
            continue
        estimate = apa.with_interval(row["estimate"], row["conf_low"], row["conf_high"], _LEVEL)
        test = apa.t_test(row["statistic"], row["p_value"], math.inf)
        figures = say("b = {}, {}, β = {}", estimate, test, apa.fixed(row["std_all"], 2))
        spaced = f"{row['lhs']} {row['op']} {row['rhs']}"
        words = in_group(parameter_words(row, labels), row.get("group", ""))
        statement = labelled(words, figures, term, spaced, row["label"])
        statements.append(statement if row["op"] in ("~", ":=") else statement._replace(sentence=""))
    return statements


def fit_statement(figures: Mapping[str, float], method: Method, *, briefly: bool = False) -> Statement:
    """Return the test of fit and the indices. Said `briefly`, they have no opening words."""
    if figures["df"] == 0:
        return Statement("The model is saturated, so its fit cannot be tested.", "saturated", ["(Model)"])
    symbol = ("Scaled χ²" if briefly else "scaled χ²") if method != "ML" else "χ²"
    kind = "robust " if method == "MLR" else ""
    words = say(
        "{}, {}, {}, {}, {}, SRMR = {}",
        apa.test(symbol, figures["chisq"], figures["p_value"], figures["df"]),
        *(say("{} = {}", kind + key.upper(), apa.bounded(figures[key], 3)) for key in ("cfi", "tli", "rmsea")),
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

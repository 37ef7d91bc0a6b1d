"""This module sets out a structural model's parameters, in a table for each kind, with groups side by side."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Table
from lineal.display.columns import Column, Numbers, Precision, Stub
from lineal.display.tabulate import tabulate
from lineal.formula.labels import Labels
from lineal.models.sem.wording import Parameter, parameter_words
from lineal.prose import either, join, paper_only, say

_SECTIONS = {
    "=~": either("Loadings:", say("Factor loadings")),
    "~": either("Regressions:", say("Path coefficients")),
    "~~": either("Variances and covariances:", say("Variances and covariances")),
    "~1": either("Intercepts:", say("Intercepts")),
    "|": either("Thresholds:", say("Thresholds")),
    "~*~": either("Scaling factors:", say("Scaling factors")),
    ":=": either("Defined:", say("Defined parameters")),
}
_STUB_HEADINGS = {"=~": "Factor and indicator", "~": "Outcome and predictor"}
_TESTED = ["estimate", "std_error", "conf_low", "conf_high", "statistic", "p_value", "std_all"]
_TESTED_IN_GROUPS = ["estimate", "std_error", "p_value", "std_all"]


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


def parameter_tables(tidy: pd.DataFrame, labels: Labels, r_squared: "Mapping[str, pd.Series[float]]") -> list[Table]:
    """Return a table for each kind of parameter that the model has. `r_squared` is by the name of the group."""
    tables = []
    for op in _SECTIONS:
        section = tidy[tidy["op"] == op]
        if section.empty:
            continue
        if op == "~~":
            section = section.iloc[(section["lhs"] == section["rhs"]).to_numpy().argsort(kind="stable")]
        if "group" not in section or op == ":=":
            tables.append(_table(section, op, labels, r_squared.get("", {}), _shown(section, _TESTED)))
            continue
        if op in ("~1", "~*~"):  # A row that is the same default in every group says nothing.
            is_default = (section["std_error"] == 0) & (section["estimate"] == (op == "~*~"))
            section = section[~is_default.groupby(section["lhs"]).transform("all")]
        if not section.empty:
            tables.append(_side_by_side(section, op, labels, r_squared))
    return tables


def _shown(section: pd.DataFrame, columns: list[str]) -> list[str]:
    """Leave out the errors and tests if every parameter is fixed, as a growth curve's loadings are."""
    return ["estimate", "std_all"] if (section["std_error"] == 0).all() else columns


def _fixed_notes(section: pd.DataFrame) -> list[str]:
    is_fixed = section["std_error"] == 0
    if is_fixed.all():
        return ["These parameters are fixed."]
    return ["A parameter with no standard error is fixed."] if is_fixed.any() else []


def _table(section: pd.DataFrame, op: str, labels: Labels, r_squared: Any, tested: list[str]) -> Table:
    """Return one group's table of one kind of parameter."""
    is_fixed = section["std_error"] == 0
    columns: dict[str, Any] = {"term": [_stub(row, labels) for row in section.to_dict("records")]}
    for key in tested:
        columns[key] = section[key].mask(is_fixed) if key in ("std_error", "conf_low", "conf_high") else section[key]
    notes = _fixed_notes(section)
    if op == "=~" and "group" not in section:
        columns["r_squared"] = [r_squared.get(name, math.nan) for name in section["rhs"]]
    elif op == "~":
        notes.append(say("R² is {}.", _shares(section, labels, r_squared)))
    headings = {
        "term": paper_only(_STUB_HEADINGS.get(op, "Parameter")),
        "estimate": either("Estimate", say("b") if op in _STUB_HEADINGS else "Estimate"),
        "statistic": say("z"),
        "std_all": either("Std.", "β" if op in _STUB_HEADINGS else "Standardised"),
    }
    return tabulate(
        columns,
        headings,
        meanings={"std_all": "statistic", "r_squared": "bounded"},
        title=_SECTIONS[op],
        notes=list(map(paper_only, notes)),
        not_in_console=["r_squared"],
    )


def _shares(section: pd.DataFrame, labels: Labels, r_squared: Any) -> str:
    outcomes = section["lhs"].unique()
    return join(", ", [say("{} for {}", apa.bounded(r_squared[name]), labels.get(name, name)) for name in outcomes])


def _side_by_side(section: pd.DataFrame, op: str, labels: Labels, r_squared: "Mapping[str, pd.Series[float]]") -> Table:
    """Return a table with a set of columns for each group."""
    by_group = {name: section[section["group"] == name] for name in r_squared}
    all_labels = np.array([rows["label"] for rows in by_group.values()]).T
    shown_labels = [", ".join(filter(None, dict.fromkeys(each))) for each in all_labels]
    # The groups share their decimals, so each row is judged by the group that needs most.
    cells = zip(*(rows[["estimate", "std_error"]].to_numpy().tolist() for rows in by_group.values()), strict=True)
    finest = np.array([max(row, key=lambda cell: apa.decimals_for(*cell)) for row in cells])
    precision = Precision(finest[:, 0].tolist(), np.where(finest[:, 1] > 0, finest[:, 1], np.nan).tolist())
    columns: list[Column] = []
    for name, rows in by_group.items():
        stubs, *numbers = _table(
            rows.assign(label=shown_labels), op, labels, r_squared[name], _shown(section, _TESTED_IN_GROUPS)
        ).columns
        columns = columns or [stubs]
        for column in numbers:
            assert isinstance(column, Numbers)
            columns.append(replace(column, spanner=apa.level_name(name), precision=column.precision and precision))
    notes = _fixed_notes(section)
    if op == "~":
        for name, rows in by_group.items():
            notes.append(
                say("In the group {}, R² is {}.", apa.level_name(name), _shares(rows, labels, r_squared[name]))
            )
    return Table(columns, _SECTIONS[op], list(map(paper_only, notes)))

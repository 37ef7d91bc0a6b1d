"""The whole table of parameters: those written, and those that lavaan::sem adds by default."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from lineal.errors import LinealError, listing, suggestion
from lineal.models.sem.syntax import Statement, Syntax
from lineal.numerics.sem.path_model import PathModel

MOST_VARIABLES = 150


@dataclass(frozen=True)
class Roles:
    """`observed` has the dependent variables first, and last the `exogenous`, whose moments are taken as they are."""

    observed: list[str]
    exogenous: list[str]
    latent: list[str]

    @property
    def dependent(self) -> list[str]:
        return self.observed[: len(self.observed) - len(self.exogenous)]

    @property
    def everything(self) -> list[str]:
        return self.observed + self.latent


def roles_in(syntax: Syntax) -> Roles:
    rows = list(syntax.statements.values())
    latent = list(dict.fromkeys(row.lhs for row in rows if row.op == "=~"))
    modelled = [row.rhs for row in rows if row.op == "=~"] + [row.lhs for row in rows if row.op == "~"]
    modelled += [name for row in rows if row.op in ("~~", "~1") for name in (row.lhs, row.rhs) if name]
    dependent = [name for name in dict.fromkeys(modelled) if name not in latent]
    exogenous = list(dict.fromkeys(row.rhs for row in rows if row.op == "~" and row.rhs not in (*dependent, *latent)))
    if len(dependent) + len(exogenous) + len(latent) > MOST_VARIABLES:
        raise LinealError(f"The model has over {MOST_VARIABLES} variables, which is the limit. Use fewer.")
    if modelled_products := [name for name, parts in syntax.products.items() if set(parts) & set(dependent)]:
        raise LinealError(
            f"{listing(modelled_products)} multiplies a variable that the model explains, which is not supported: the "
            "errors would be wrong. Use mediate(stage='second')."
        )
    if not dependent:
        raise LinealError("The model has no observed variable to explain. Give each factor some indicators.")
    return Roles(dependent + exogenous, exogenous, latent)


def parameter_table(syntax: Syntax, roles: Roles, thresholds: Mapping[str, int]) -> list[Statement]:
    """A `value` of None is free. Parameters of exogenous variables, and ordered ones' variances, are not listed."""
    rows, known = [replace(row) for row in syntax.statements.values()], set(syntax.statements)
    for row in rows:
        if row.lhs in thresholds and (row.op == "~1" or (row.op == "~~" and row.rhs == row.lhs)):
            raise LinealError(
                f"Line {row.line}: the ordered '{row.lhs}' has no mean or variance of its own. Leave that out."
            )
    loadings = {factor: [row for row in rows if row.op == "=~" and row.lhs == factor] for factor in roles.latent}
    indicators = [row.rhs for row in rows if row.op == "=~"]
    single = {own[0].rhs for own in loadings.values() if len(own) == 1 and indicators.count(own[0].rhs) == 1}
    for own in loadings.values():
        own[0].value = 1.0 if own[0].value is None else own[0].value
    outcomes, predictors = ({getattr(row, side) for row in rows if row.op == "~"} for side in ("lhs", "rhs"))

    def default(lhs: str, op: str, rhs: str, value: float | None = None) -> None:
        if (lhs, op, rhs) not in known and (rhs, op, lhs) not in known:
            rows.append(Statement(0, lhs, op, rhs, "", value))

    for name, count in thresholds.items():
        for k in range(count):
            default(name, "|", f"t{k + 1}")
    for name in (*roles.dependent, *roles.latent):
        if name not in thresholds:
            default(name, "~~", name, 0.0 if name in single and name not in roles.latent else None)
    unexplained = [name for name in roles.latent if name not in outcomes and name not in indicators]
    final = [
        name
        for name in (*roles.latent, *roles.dependent)
        if name in outcomes and name not in (*predictors, *indicators)
    ]
    for group in (unexplained, final):
        for first, second in itertools.combinations(group, 2):
            default(first, "~~", second)
    if thresholds or any(row.op == "~1" for row in rows):
        for name in (*roles.dependent, *roles.latent):
            if name not in thresholds:
                default(name, "~1", "", 0.0 if name in roles.latent else None)
    for row in rows:
        row.value = None if row.value is not None and math.isnan(row.value) else row.value
    return rows


def _shared_labels(rows: list[Statement], syntax: Syntax) -> dict[str, str]:
    """Each label's representative once == has joined them. A fixed parameter fixes all that share its label."""
    same = {row.label: row.label for row in rows if row.label}
    for line, *labels in syntax.equalities:
        if unknown := [label for label in labels if isinstance(label, str) and label not in same]:
            raise LinealError(f"Line {line}: no parameter has the label '{unknown[0]}'. {suggestion(unknown[0], same)}")
        if isinstance(labels[1], str):
            old, new = same[labels[1]], same[str(labels[0])]
            same = {label: new if group == old else group for label, group in same.items()}
    fixed = [(row.label, row.value) for row in rows if row.label and row.value is not None]
    values: dict[str, float] = {}
    for label, value in fixed + [(label, value) for _, label, value in syntax.equalities if not isinstance(value, str)]:
        if values.setdefault(same[label], value) != value:
            raise LinealError(f"The label '{label}' is fixed to two values. Give it one.")
    for row in rows:
        row.value = values.get(same[row.label]) if row.label else row.value
    return same


def path_model(rows: list[Statement], syntax: Syntax, roles: Roles, thresholds: Mapping[str, int]) -> PathModel:
    same, place = _shared_labels(rows, syntax), {name: i for i, name in enumerate(roles.everything)}
    if twice := [row for row in rows if row.op == "=~" and (row.rhs, "~", row.lhs) in syntax.statements]:
        raise LinealError(
            f"{listing([twice[0].rhs])} is both an indicator of '{twice[0].lhs}' and regressed on it. Keep one."
        )
    numbers: dict[object, int] = {}
    free = [
        -1 if row.value is not None else numbers.setdefault(same.get(row.label, i), len(numbers))
        for i, row in enumerate(rows)
    ]
    ends = [
        (row.rhs, row.lhs) if row.op == "=~" else (row.lhs, row.rhs if row.op in ("~", "~~") else row.lhs)
        for row in rows
    ]
    return PathModel(
        kinds=np.array([row.op.replace("=~", "~") for row in rows]),
        targets=np.array([place[target] for target, _ in ends]),
        sources=np.array([place[source] for _, source in ends]),
        free=np.array(free),
        fixed=np.array([row.value or 0.0 for row in rows]),
        size=len(place),
        n_dependent=len(roles.dependent),
        n_observed=len(roles.observed),
        ordered=np.array([place[name] for name in thresholds], int),
    )

"""This module finds modification indices: the score tests of freeing one more parameter of a structural model."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.columns import Stub
from lineal.display.result import Result
from lineal.display.statements import Statement as Finding
from lineal.display.statements import labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, records, tidy_frame
from lineal.errors import LinealError
from lineal.formula.labels import Labels
from lineal.models.sem.constraints import entries_of
from lineal.models.sem.estimation import Estimator
from lineal.models.sem.parameters import standardised
from lineal.models.sem.specification import Roles
from lineal.models.sem.syntax import Statement
from lineal.models.sem.wording import in_group, parameter_term, parameter_words
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value
from lineal.numerics.runtime.parallel import spans
from lineal.numerics.sem.discrepancy import GroupPoint
from lineal.prose import either, paper_only, say

_MOST_SHOWN = 20
_MOST_STATED = 3
_BATCH = 400
_LEAST_NEW_INFORMATION = 1e-9  # A parameter with a smaller share of its information left would not be identified.


@dataclass(frozen=True, eq=False, repr=False)
class ModificationIndices(Result):
    """This is the result of `modification_indices`.

    `statistic` is the index, `change` the expected change in the parameter, and `std_change` that change standardised.
    `kind` is "fixed", or "equal" for a parameter that would be released from the others that it equals.
    """

    columns: Columns
    notes: list[str]
    _labels: Labels

    def tidy(self) -> pd.DataFrame:
        return tidy_frame(self.columns)

    def _words(self, row: Any) -> str:
        return in_group(parameter_words(row, self._labels), row.get("group", ""))

    def _statements(self) -> list[Finding]:
        findings = []
        for rank, row in enumerate(records(self.columns)):
            figures = say("MI = {}, expected change = {}", apa.fixed(row["statistic"], 2), apa.value(row["change"]))
            spaced = f"{row['lhs']} {row['op']} {row['rhs']}".strip()
            finding = labelled(self._words(row), figures, parameter_term(row), spaced)
            findings.append(finding if rank < _MOST_STATED else finding._replace(sentence=""))
        return findings

    def blocks(self) -> list[Block]:
        shown = {name: values[:_MOST_SHOWN] for name, values in self.columns.items()}
        stubs = [
            Stub(f"{row['lhs']} {row['op']} {row['rhs']}", parameter_words(row, self._labels)) for row in records(shown)
        ]
        hidden = {"lhs", "op", "rhs"} if "equal" in shown["kind"] else {"lhs", "op", "rhs", "kind"}
        notes = list(self.notes)
        if len(self.columns["lhs"]) > _MOST_SHOWN:
            notes.insert(0, say("These are the largest {} of {}.", _MOST_SHOWN, len(self.columns["lhs"])))
        headings = {
            "term": paper_only("Parameter"),
            "group": "Group",
            "kind": "Constraint",
            "statistic": "MI",
            "change": either("Change", "Expected change"),
            "std_change": either("Std.", "Standardised"),
        }
        columns = {"term": stubs} | {name: values for name, values in shown.items() if name not in hidden}
        table = tabulate(columns, headings, meanings={"change": "estimate", "std_change": "statistic"}, notes=notes)
        return [Heading(say("Modification indices")), table]


def modification_indices(estimator: Estimator[GroupPoint]) -> ModificationIndices:
    """Test each parameter that is fixed, left out or held equal, unless freeing it would not be identified."""
    point = replace(estimator.point, shares=estimator.sample.shares)
    information = point.summed(group.expected_hessian(entries) for group, entries in point.with_entries())
    bread = estimator.inverse(information[0])
    structure = estimator.structure
    uses = np.bincount(structure.free[structure.free >= 0], minlength=estimator.n_free)
    absent = _absent_parameters(structure.tables[0], structure.roles)

    found: list[tuple[Any, ...]] = []
    for group, (table, model) in enumerate(zip(structure.tables, estimator.models, strict=True)):
        candidates = [(row, "fixed") for row in absent]
        for row, position in zip(table, model.free.tolist(), strict=True):
            if position < 0 or uses[position] > 1:
                candidates.append((row, "fixed" if position < 0 else "equal"))
        name = estimator.sample.groups[group].name
        for span in spans(len(candidates), _BATCH):
            tests = _score_tests(estimator, group, [row for row, _ in candidates[span]], bread)
            for (row, kind), test in zip(candidates[span], tests.T.tolist(), strict=True):
                if not math.isnan(test[0]):
                    found.append((name, row.lhs, row.op, row.rhs, kind, *test))
    if not found:
        raise LinealError("No parameter can be freed, as the model is saturated or would not be identified.")

    found.sort(key=lambda row: -float(f"{row[5]:.8g}"))  # Rounding keeps equivalent changes in the model's order.
    names = ("group", "lhs", "op", "rhs", "kind", "statistic", "change", "std_change")
    columns: dict[str, Any] = dict(zip(names, map(list, zip(*found, strict=True)), strict=True))
    if len(estimator.models) == 1:
        del columns["group"]
    notes = ["MI is the fall in χ², on 1 df, that is expected from freeing that parameter alone."]
    if estimator.is_robust:
        notes.append("It is of the χ² that is not scaled.")
    else:
        columns["p_value"] = chisq_p_value(np.array(columns["statistic"]), 1)
        notes.append("The p values are not adjusted for the search.")
    return ModificationIndices(columns, [say(note) for note in notes], estimator.sample.labels)


def _score_tests(estimator: Estimator[GroupPoint], group: int, rows: list[Statement], bread: Array) -> Array:
    """Return the indices, the expected changes and the standardised changes of some parameters in one group."""
    model = estimator.models[group]
    point = estimator.point.groups[group]
    n = estimator.sample.n
    entries = entries_of(rows, estimator.structure.roles)
    together = entries.followed_by(model.free_entries)
    information = estimator.sample.shares[group] * point.expected_hessian(together)[0, : len(rows)]
    # Least squares counts a group as n − 1 rows, and as in lavaan that reaches only the gradient.
    gradient = estimator.point.shares[group] * estimator.multiplier / n * point.gradient(together)[0, : len(rows)]

    # Only the information that the free parameters do not already account for tests a new one.
    own = information.diagonal()
    crossed = model.gathered(information[:, len(rows) :])
    left = own - ((crossed @ bread[np.ix_(model.positions, model.positions)]) * crossed).sum(axis=1)
    change = gradient / np.where(left > _LEAST_NEW_INFORMATION * own, left, np.nan)
    std_change = standardised(entries, change, estimator.implied[group])
    std_change[entries.kinds == "~*~"] = np.nan
    return np.array([n * gradient * change, change, std_change])


def _absent_parameters(table: list[Statement], roles: Roles) -> list[Statement]:
    """Return the loadings, covariances and paths that the model could have, and has not."""
    present = {row.key for row in table} | {
        replace(row, lhs=row.rhs, op="~", rhs=row.lhs).key for row in table if row.op == "=~"
    }
    present |= {(row.rhs, "=~", row.lhs) for row in table if row.op == "~"}
    return [row for row in _possible_parameters(table, roles) if row.key not in present]


def _possible_parameters(table: list[Statement], roles: Roles) -> Iterator[Statement]:
    indicators = {row.rhs for row in table if row.op == "=~"}
    for factor, name in itertools.product(roles.latent, roles.outcomes):
        if name in indicators:
            yield Statement(0, factor, "=~", name)
    for names in (roles.outcomes, roles.latent):
        for first, second in itertools.combinations(names, 2):
            yield Statement(0, first, "~~", second)
    regressed = list(dict.fromkeys(name for row in table if row.op == "~" for name in (row.lhs, row.rhs)))
    for outcome, predictor in itertools.permutations(regressed, 2):
        if outcome not in roles.exogenous + roles.random:
            yield Statement(0, outcome, "~", predictor)

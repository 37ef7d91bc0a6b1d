"""This module joins the groups' tables of parameters, and works out which are equal and which are free."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.errors import LinealError, counted, suggestion
from lineal.formula.labels import Labels
from lineal.models.sem.across_groups import hold_equal
from lineal.models.sem.options import Options
from lineal.models.sem.specification import Roles, parameter_table
from lineal.models.sem.syntax import Key, Statement, Syntax, parse_parameters
from lineal.numerics.arrays import Array
from lineal.numerics.sem.path_model import Entries, PathModel

MOST_FREE_PARAMETERS = 5_000


@dataclass(frozen=True)
class Structure:
    """This is a whole model, before it is fitted.

    Attributes:
        syntax: What its text says.
        roles: Which variables are dependent, exogenous and latent.
        tables: Each group's parameters, both free and fixed. All list the same ones in the same order.
        models: The same tables, as arrays.
        notes: What the printout should say of the constraints.
    """

    syntax: Syntax
    roles: Roles
    tables: list[list[Statement]]
    models: list[PathModel]
    notes: list[str]

    @cached_property
    def rows(self) -> list[Statement]:
        """Return the parameters of one group after another."""
        return [row for table in self.tables for row in table]

    @cached_property
    def free(self) -> Array:
        """Return each row's position among the free parameters, or −1 if it is fixed."""
        return np.concatenate([model.free for model in self.models])

    def values(self, theta: Array) -> Array:
        """Return the value of each row."""
        return np.concatenate([model.values(theta) for model in self.models], axis=-1)


def build_structure(
    syntax: Syntax, roles: Roles, thresholds: Mapping[str, int], options: Options, n_groups: int, labels: Labels
) -> Structure:
    """Complete the model with lavaan's defaults. `thresholds` has the number of each ordered variable's."""
    for row in syntax.statements.values():
        _check_row(row, syntax, n_groups)
    tables = [parameter_table(syntax, roles, thresholds, options, group) for group in range(n_groups)]
    rows = [row for table in tables for row in table]
    _label_equal_parameters(rows)
    tied, notes = hold_equal(tables, roles, thresholds, options, labels)
    classes = _label_classes(rows, syntax)
    _fix_labelled_parameters(rows, syntax, classes)

    free = np.array(_free_positions(rows, classes, tied)).reshape(n_groups, -1)
    n_free = int(free.max()) + 1
    if n_free > MOST_FREE_PARAMETERS:
        raise LinealError(
            f"The model is too large, with {n_free:,} free parameters (the limit is {MOST_FREE_PARAMETERS:,}). "
            "Use fewer variables or groups."
        )
    entries = entries_of(tables[0], roles)
    models = [
        PathModel(
            kinds=entries.kinds,
            targets=entries.targets,
            sources=entries.sources,
            free=positions,
            fixed=np.array([row.value or 0.0 for row in table]),
            n_free=n_free,
            size=len(roles.everything),
            n_dependent=len(roles.dependent),
            n_observed=len(roles.observed),
            ordered=np.array([roles.observed.index(name) for name in thresholds], int),
        )
        for table, positions in zip(tables, free, strict=True)
    ]
    return Structure(syntax, roles, tables, models, notes)


def _check_row(row: Statement, syntax: Syntax, n_groups: int) -> None:
    if row.op == "=~" and (row.rhs, "~", row.lhs) in syntax.statements:
        raise LinealError(f"'{row.rhs}' is both an indicator of '{row.lhs}' and regressed on it. Keep one.")
    for entries in row.by_group:
        if len(entries) != n_groups:
            raise LinealError(
                f"Line {row.line}: c() has {counted(len(entries), 'value')} for {counted(n_groups, 'group')}. "
                "Give one for each level of group=."
            )
    if row.equal_to and n_groups > 1:
        raise LinealError(f"Line {row.line}: equal() is not supported with groups. Use labels, as in c(a, b)*x.")


def _label_equal_parameters(rows: list[Statement]) -> None:
    """Give a parameter with equal() the label of the one that it names, which is its name if it has no other."""
    for row in rows:
        if not row.equal_to:
            continue
        keys = [] if "~" not in row.equal_to else [each.key for each in parse_parameters(row.equal_to)]
        other = next((each for each in rows if each.key in keys or each.label == row.equal_to), None)
        if other is None:
            raise LinealError(f"Line {row.line}: equal() names '{row.equal_to}', which is not in the model. Add it.")
        other.label = other.label or row.label or row.equal_to
        row.apply(other.label)


def _label_classes(rows: list[Statement], syntax: Syntax) -> dict[str, str]:
    """Map each label to the one that represents all the labels that == joins it to."""
    classes = {row.label: row.label for row in rows if row.label}
    for line, left, right in syntax.equalities:
        for label in (left, right):
            if isinstance(label, str) and label not in classes:
                raise LinealError(f"Line {line}: no parameter has the label '{label}'. {suggestion(label, classes)}")
        if isinstance(right, str):
            kept = classes[left]
            absorbed = classes[right]
            for label, representative in classes.items():
                if representative == absorbed:
                    classes[label] = kept
    return classes


def _fix_labelled_parameters(rows: list[Statement], syntax: Syntax, classes: Mapping[str, str]) -> None:
    """Where a label is fixed to a value, give that value to every row with a label in the same class."""
    fixed_labels = [(row.label, row.value) for row in rows if row.label and row.value is not None]
    for _, label, right in syntax.equalities:
        if not isinstance(right, str):
            fixed_labels.append((label, right))

    class_values: dict[str, float] = {}
    for label, value in fixed_labels:
        first_value = class_values.setdefault(classes[label], value)
        if first_value != value:
            raise LinealError(f"The label '{label}' is fixed to two values. Give it one.")
    for row in rows:
        if row.label:
            row.value = class_values.get(classes[row.label])


def _free_positions(rows: list[Statement], classes: Mapping[str, str], tied: set[Key]) -> list[int]:
    """Return each row's position among the free parameters, or −1 if it is fixed.

    A class of labels shares one, and so do the groups' copies of a parameter that is `tied`.
    """
    known: dict[str | int | Key, int] = {}
    positions = []
    for i, row in enumerate(rows):
        identity: str | int | Key = i
        if row.label:
            identity = classes[row.label]
        elif row.key in tied:
            identity = row.key
        positions.append(known.setdefault(identity, len(known)) if row.value is None else -1)
    return positions


def entries_of(rows: Sequence[Statement], roles: Roles) -> Entries:
    """Return the places of some parameters in the model's matrices."""
    position = {name: i for i, name in enumerate(roles.everything)}
    kinds, targets, sources = [], [], []
    for row in rows:
        # A loading is the path to an indicator from its factor.
        target, source = (row.rhs, row.lhs) if row.op == "=~" else (row.lhs, row.rhs or row.lhs)
        kinds.append("~" if row.op == "=~" else row.op)
        targets.append(position[target])
        sources.append(int(source.removeprefix("t")) - 1 if row.op == "|" else position[source])
    return Entries(np.array(kinds, str), np.array(targets, int), np.array(sources, int))

"""This module gathers what a DataFrame that was read carries in `attrs`. docs/reading.md describes the entries."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from lineal.data.files.column_types import ColumnType
from lineal.data.files.options import Options
from lineal.data.files.paths import FileSet
from lineal.data.files.table import Table
from lineal.data.value_labels import codes_of, labelled_dtype


def table_attrs(
    files: FileSet, options: Options, tables: Sequence[Table], types: Mapping[str, ColumnType]
) -> dict[Hashable, Any]:
    """Return the `attrs` of a DataFrame that has the columns in `types`."""
    first = tables[0]
    return {
        "file": files.name,
        "call": _call(files, options),
        "assumed": _assumed(first, types),
        "notes": _notes(tables),
        "labels": _variable_labels(tables),
        "codes": _codes(first, types),
        "value_labels": _value_labels(first, types, options),
        "matrices": first.matrices,
        "doubts": {name: column_type.doubt for name, column_type in types.items() if column_type.doubt},
        "remarks": _remarks(types),
    }


def _call(files: FileSet, options: Options) -> str:
    """Return the code that reads these files, for a report to show."""
    given = "".join(f", {name}={value!r}" for name, value in options.given().items())
    if files.is_single or files.root is not None:
        return f"li.read({files.name!r}{given})"
    names = [path.name for path in files.paths]
    return f"li.read({names!r}{given})"


def _assumed(table: Table, types: Mapping[str, ColumnType]) -> dict[str, Any]:
    """Return what was assumed about the layout, with the order of day and month if all the dates agree on it."""
    assumed = dict(table.assumed)
    orders = {column_type.dayfirst for column_type in types.values() if column_type.dayfirst is not None}
    if len(orders) == 1:
        assumed["dayfirst"] = orders.pop()
    return assumed


def _notes(tables: Sequence[Table]) -> list[str]:
    """Return the sentences about the files, each once."""
    notes = []
    for table in tables:
        notes += table.warnings
        notes += table.notes
    for table in tables:
        for key, where in (("title", "above"), ("notes", "below")):
            if key in table.assumed:
                notes.append(f"Left out {where} the table in {table.path.name}: “{table.assumed[key]}”.")
    return list(dict.fromkeys(notes))


def _variable_labels(tables: Sequence[Table]) -> dict[str, str]:
    """Return each column's label. Where the files disagree, the earliest one's is taken."""
    labels: dict[str, str] = {}
    for table in reversed(tables):
        labels |= table.labels
    return labels


def _codes(table: Table, types: Mapping[str, ColumnType]) -> dict[str, dict[str, float]]:
    """Return the code of each category, for each column that has codes."""
    codes = {name: table.codes[name] for name in types if name in table.codes}
    for name, column_type in types.items():
        if column_type.kind != "labelled":
            continue
        if from_labels := codes_of(labelled_dtype(column_type.categories)):
            codes[name] = from_labels
    return codes


def _value_labels(table: Table, types: Mapping[str, ColumnType], options: Options) -> dict[str, list[list[Any]]]:
    """Return each code with its label, for the labelled columns that stay numbers. JSON has no numbers as keys."""
    found = {}
    for name, column_type in types.items():
        missing = options.missing_codes(name) if name in table.saved_value_labels else ()
        saved = [pair for pair in table.saved_value_labels.get(name, ()) if not any(part in missing for part in pair)]
        if pairs := saved or [[code, label] for code, label in column_type.value_labels.items()]:
            found[name] = pairs
    return found


def _remarks(types: Mapping[str, ColumnType]) -> dict[str, str]:
    """Return the warning and the note on each column that has either, unless it is in doubt."""
    remarks = {}
    for name, column_type in types.items():
        sentences = [sentence for sentence in (column_type.warning, column_type.note) if sentence]
        if sentences and not column_type.doubt:
            remarks[name] = " ".join(sentences)
    return remarks

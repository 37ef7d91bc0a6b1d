"""Codes with value labels, as SPSS, Stata, SAS and R's haven keep them."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from lineal.data.files.options import Options
from lineal.data.labels import number_label
from lineal.errors import warn

_NON_ANSWER = re.compile(r"refus|don.?t know|do not know|missing|no answer|not applicable|not asked|^n/?a$|^dk$", re.I)


def without_codes(name: str, column: "pd.Series[Any]", options: Options) -> "pd.Series[Any]":
    """The column with the user's missing codes made missing. A code matches as a number or as text."""
    codes = options.missing_codes(name)
    if not codes or column.dtype.kind in "bMm":
        return column
    texts = [code if isinstance(code, str) else number_label(code) for code in codes]
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_categories([level for level in column.cat.categories if level in (*codes, *texts)])
    found = column.isin(
        pd.to_numeric(pd.Series(texts), errors="coerce").dropna() if column.dtype.kind in "fiu" else texts
    )
    return column.mask(found) if found.any() else column


def with_value_labels(
    name: str, column: "pd.Series[Any]", labels: Mapping[Any, str], options: Options
) -> "pd.Series[Any]":
    """Categories in the order of their codes if every value has a label; otherwise, as on a rating scale, the codes."""
    if not labels:
        return column
    choice = options.labels.get(name) if isinstance(options.labels, Mapping) else options.labels
    observed = set(column.dropna().unique().tolist())
    if choice is False or (choice is None and not observed <= labels.keys()):
        if suspects := {
            code: label for code, label in labels.items() if code in observed and _NON_ANSWER.search(label)
        }:
            codes = ", ".join(repr(code) if isinstance(code, str) else number_label(code) for code in suspects)
            warn(
                f"Column '{name}' counts the code {codes} ({', '.join(suspects.values())}) as a real value. If it means"
                f" missing, pass na={{'{name}': [{codes}]}}."
            )
        return column
    dropped = options.missing_codes(name)
    codes_in_order = sorted(code for code in observed | labels.keys() if code not in dropped)
    written = {code: code if isinstance(code, str) else number_label(code) for code in codes_in_order}
    names = {code: labels.get(code) or written[code] for code in codes_in_order}
    uses = Counter(names.values())
    levels = [label if uses[label] == 1 else f"{label} ({written[code]})" for code, label in names.items()]
    categories = pd.Categorical.from_codes(pd.Index(codes_in_order).get_indexer(pd.Index(column)), pd.Index(levels))
    return without_codes(name, pd.Series(categories, column.index), options)

"""This module keeps the codes behind labelled categories, and recognises labels such as "Refused"."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from lineal.data.labels import number_label

_NON_ANSWER = re.compile(
    r"refus|don.?t know|do not know|can.?t (say|choose)|prefer not|rather not|declined? to|no (answer|response)"
    r"|not (applicable|asked|answered|ascertained|stated)|inapplicable|does not apply|^(system |user.)?missing\b"
    r"|^unknown$|^skipped|^(n/?a|dk|iap|dk/(na|ref))$|weiß nicht|keine angabe|verweigert|ne sai[st] pas|no sabe",
    re.IGNORECASE,
)


def is_non_answer(label: str) -> bool:
    """Tell whether a label, such as "Refused", says that there is no answer. It may begin with its own code."""
    without_code = label.lstrip("-0123456789.:=) ")
    return _NON_ANSWER.search(without_code) is not None


def non_answer_words(suspects: Mapping[Any, str]) -> str:
    """Return the end of a message, which names the codes for no answer and the options that settle them."""
    codes = ", ".join(map(number_label, suspects))
    found = " and ".join(f"{number_label(code)} ({label})" for code, label in suspects.items())
    return (
        f"the code {found}, which is no score. Read the file with na={list(suspects.values())} to make it missing, "
        f"or with labels=False and not_na=[{codes}] if it is a score."
    )


@dataclass(frozen=True)
class ValueCodes:
    """A column's labels, each paired with its code. It is stored as the name of the column's categories.

    A merge or a reshape loses a DataFrame's `attrs`, but a column keeps its dtype, and with it these codes.
    """

    pairs: tuple[tuple[str, float], ...]

    def __repr__(self) -> str:
        return "coded " + ", ".join(number_label(code) for _, code in self.pairs)


def labelled_dtype(categories: Mapping[Any, str]) -> pd.CategoricalDtype:
    """Return the dtype of a column whose codes have these labels. Only numeric codes are kept, to serve as scores."""
    pairs = tuple((label, float(code)) for code, label in categories.items() if not isinstance(code, str))
    codes = ValueCodes(pairs) if pairs else None
    return pd.CategoricalDtype(pd.Index(list(categories.values()), name=codes))


def codes_of(dtype: pd.CategoricalDtype) -> dict[str, float] | None:
    """Return the code of each label, or None if the dtype carries no codes."""
    name = dtype.categories.name
    return dict(name.pairs) if isinstance(name, ValueCodes) else None

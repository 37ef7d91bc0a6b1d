"""The items of scales: their names, their directions and their answers as numbers."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from lineal.analysis.scales.limits import Limits, LimitsOption, labelled_limits, require_within, stray_code
from lineal.data.columns import Factor, Numeric
from lineal.data.frame import Frame
from lineal.data.labels import number_label
from lineal.data.value_labels import is_non_answer
from lineal.errors import LinealError, listing, suggestion, warn
from lineal.formula.labels import named_listing
from lineal.formula.model_frame import refuse_numbers_stored_as_text
from lineal.formula.operators import scores
from lineal.numerics.arrays import Array
from lineal.prose import Text

Scales: TypeAlias = Mapping[str, Sequence[str]]

_MINUSES = ("-", "−")


@dataclass(frozen=True)
class Item:
    """One question of a scale.

    Attributes:
        name: Its column.
        is_reversed: Whether a high answer means a low score.
        answers: The answers as they were given, NaN where there is none.
        limits: The lowest and highest answer that it allows, if these are known.
    """

    name: str
    is_reversed: bool
    answers: Array
    limits: Limits | None

    def scored(self) -> Array:
        """Return the answers, turned round within their limits if the item is reversed."""
        if not self.is_reversed:
            return self.answers
        if self.limits is None:
            raise LinealError(
                f"Reversing '{self.name}' needs its lowest and highest possible answers, and it has no value labels "
                "that give them. Give them with limits=(1, 5), or whatever the questionnaire allows."
            )
        return self.limits.low + self.limits.high - self.answers


def checked_scales(scales: object) -> dict[str, list[str]]:
    """Return each scale's items as they were written, after checking the form in which they were given."""
    example = "such as {'agree': ['-A1', 'A2']}"
    if not isinstance(scales, Mapping) or not scales:
        raise LinealError(f"Give a dict from each scale's name to its items, {example}.")
    checked = {}
    for name, items in scales.items():
        if not isinstance(name, str) or not name.strip():
            raise LinealError(f"A scale's name must be some text, and not {name!r}. Give a dict {example}.")
        is_list = isinstance(items, Iterable) and not isinstance(items, str | Mapping)
        written = [str(item) for item in items] if is_list else []
        if not written:
            raise LinealError(f"The items of '{name}' must be a list of columns, {example}.")
        checked[unicodedata.normalize("NFC", name)] = written
    return checked


def scale_items(
    frame: Frame, scales: Scales, limits: LimitsOption, imputed_rows: Callable[[str], Array] | None = None
) -> dict[str, list[Item]]:
    """Return the items of each scale. `limits` is one pair, or a pair for each of some scales or items.

    A column's `imputed_rows` are not held to its limits, since a draw from a normal model can rightly pass them.
    """
    keys = {scale: _directions(frame, scale, written) for scale, written in scales.items()}
    columns = [name for directions in keys.values() for name in directions]
    frame.fetch(columns)
    if frame.n_rows == 0:
        raise LinealError("The data has no rows. Check the filter or the file that it came from.")
    if isinstance(limits, Mapping):
        require_known_keys("limits", limits, [*scales, *columns])

    found = {}
    for scale, directions in keys.items():
        items = []
        for name, is_reversed in directions.items():
            pair = limits.get(name, limits.get(scale)) if isinstance(limits, Mapping) else limits
            answers = item_answers(frame, name)
            given = answers if imputed_rows is None else np.where(imputed_rows(name), np.nan, answers)
            checked = _checked_limits(frame, name, given, is_reversed, None if pair is None else Limits.of(pair))
            items.append(Item(name, is_reversed, answers, checked))
        if limits is None:
            _warn_of_unequal_limits(scale, items)
        found[scale] = items
    return found


def require_known_keys(option: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuse an entry of an option that is for nothing in the call."""
    for key in given:
        if key not in known:
            raise LinealError(f"{option}= names '{key}', which is not being scored. {suggestion(str(key), known)}")


def _directions(frame: Frame, scale: str, written: Sequence[str]) -> dict[str, bool]:
    """Return whether each of a scale's columns is reversed."""
    directions: dict[str, bool] = {}
    for text in written:
        name, is_reversed = _parsed(frame, unicodedata.normalize("NFC", text))
        if name in directions:
            raise LinealError(f"'{name}' is among the items of '{scale}' twice. Name each item once.")
        directions[name] = is_reversed
    return directions


def _parsed(frame: Frame, text: str) -> tuple[str, bool]:
    """Return the column that an item names, and whether it is reversed. A column's own name may begin with a minus."""
    has_minus = text.startswith(_MINUSES)
    rest = text[1:] if has_minus else text
    if text in frame:
        if has_minus and rest in frame:
            raise LinealError(
                f"'{text}' could be the column of that name, or '{rest}' reversed. Put the name in backticks: "
                f"'`{text}`' or '-`{rest}`'."
            )
        return text, False
    is_quoted = len(rest) > 2 and rest[0] == rest[-1] == "`"
    if is_quoted and rest not in frame:
        rest = rest[1:-1]
    return rest, has_minus


def _checked_limits(frame: Frame, name: str, answers: Array, is_reversed: bool, limits: Limits | None) -> Limits | None:
    """Return the caller's limits, or else those of the labels, after holding the answers to them."""
    labels = frame.value_labels(name)
    if limits is not None:
        require_within(frame, name, answers, limits, "")
        if is_reversed:
            _warn_of_wider_limits(name, labels, limits)
        return limits

    column = frame.column(name)
    is_logical = isinstance(column, Numeric) and column.kind == "logical"
    limits = Limits(0, 1) if is_logical else labelled_limits(name, labels, answers)
    if limits is not None:
        require_within(frame, name, answers, limits, " that its labels give")
    elif doubt := stray_code(name, answers):
        raise LinealError(f"{doubt} If it is an answer, say so with limits=.")
    return limits


def item_answers(frame: Frame, name: str, *, ranks: bool = False) -> Array:
    """Return an item as numbers. If only `ranks` are needed, ordered categories count by their positions."""
    column = frame.column(name)
    if isinstance(column, Factor):
        return _category_numbers(name, column, ranks)
    if column.is_time:
        raise LinealError(f"Item '{name}' holds dates or times. Leave it out, or make it numbers.")
    answers = np.ascontiguousarray(column.floats)  # A table that is stored by rows would slow every later pass.
    if np.isinf(answers).any():
        raise LinealError(f"Item '{name}' has infinite values. Drop or recode them.")
    return answers


def _category_numbers(name: str, column: Factor, ranks: bool) -> Array:
    if column.scores is not None:
        return scores(column, f"Item '{name}'")
    numbers = column.level_numbers()
    is_unknown = ~np.isfinite(numbers) & (column.counts() > 0)
    words = [column.levels[position] for position in np.flatnonzero(is_unknown)]
    if not words:
        return column.lookup(numbers)
    refuse_numbers_stored_as_text(name, column)
    if ranks and column.ordered and not any(map(is_non_answer, words)):
        return column.lookup(np.arange(len(column.levels), dtype=float))
    raise LinealError(
        f"Item '{name}' has answers such as {listing(words, 4)}, with no codes to score them by. Recode them as "
        "numbers, or make them missing."
    )


def _warn_of_wider_limits(name: str, labels: Mapping[float, str], limits: Limits) -> None:
    """Warn if a reversed item's labels end short of the limits, for reversing it then shifts every answer."""
    codes = [code for code, label in labels.items() if limits.low <= code <= limits.high and not is_non_answer(label)]
    if len(codes) > 1 and min(codes) + max(codes) != limits.low + limits.high:
        warn(
            f"'{name}' is reversed within {limits}, but its labels run from {number_label(min(codes))} to "
            f"{number_label(max(codes))}. Check the limits."
        )


def _warn_of_unequal_limits(scale: str, items: Sequence[Item]) -> None:
    examples = {item.limits: item.name for item in reversed(items) if item.limits is not None}
    if len(examples) > 1:
        found = ", ".join(f"{limits} for '{name}'" for limits, name in sorted(examples.items()))
        warn(
            f"By their labels, the items of '{scale}' have different limits: {found}. Check that each end is an "
            "answer, and confirm them with limits=."
        )


def answer_totals(items: Sequence[Item]) -> tuple[Array, Array]:
    """Return each person's sum of scored answers, and their number."""
    n_rows = len(items[0].answers)
    sums = np.zeros(n_rows)
    counts = np.full(n_rows, len(items), np.int32)
    for item in items:
        scored = item.scored()
        is_missing = np.isnan(scored)
        if is_missing.any():
            scored = np.where(is_missing, 0, scored)
            counts -= is_missing
        sums += scored
    return sums, counts


def named_items(frame: Frame, names: Sequence[str]) -> Text:
    """List some items. In a paper their labels are in quotation marks, since each may be a whole sentence."""
    return named_listing(names, frame.labels, quoted=True)

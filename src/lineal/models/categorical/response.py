"""Reading a response as ordered or unordered categories, from rows that are loaded or streamed."""

from collections import defaultdict
from functools import partial

import numpy as np

from lineal.data.columns import Column, Factor, Matrix, Numeric, as_factor
from lineal.data.labels import in_dictionary_order, parse_number
from lineal.data.value_labels import is_non_answer
from lineal.errors import LinealError, listing
from lineal.formula.design import response_column
from lineal.formula.labels import named_variable
from lineal.formula.model_frame import refuse_numbers_stored_as_text
from lineal.formula.operators import scores
from lineal.formula.syntax import Node
from lineal.models.core.categories import Categories
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.prose import Text, join, say, series

MOST_CATEGORIES = 100


def read_categories(problem: Problem, *, is_ordered: bool) -> Categories:
    """Count the response's categories, in one pass, and put them in order.

    An order comes from ordered categories, from the codes of a labelled item, from numbers, or from the formula.
    """
    node, column = response_column(problem.head.model)
    if isinstance(column, Matrix):
        raise LinealError(
            f"'{node.text}' has several columns. Give one column of categories, with any counts as weights=."
        )
    refuse_numbers_stored_as_text(node.label, column)
    if is_ordered and (declared := _declared_column(node, problem)) is not None:
        _refuse_dictionary_order(node.children[0].text, declared)
        if declared.scores is not None and "labels" not in node.marks:
            column = declared  # A labelled item has the order of its codes, which factor() forgets.
    levels = _levels_in_order(node, column) if is_ordered and isinstance(column, Factor) else _levels(column)
    counts: dict[str, float] = defaultdict(float)
    for of_part in problem.each(partial(_counts_of, is_ordered)):
        for level, count in of_part.items():
            counts[level] += count
        _require_few(node.label, len(counts))
    if isinstance(column, Numeric) and column.kind == "number":
        levels = tuple(sorted(counts, key=parse_number))
    names = tuple(level for level in levels if level in counts)
    _require_several(node.label, names)
    if is_ordered and not _states_order(node):
        _require_answers(node.label, names)
    empty = tuple(level for level in levels if level not in counts)
    return Categories(names, np.array([counts[name] for name in names]), is_ordered, empty)


def _levels(column: Column) -> tuple[str, ...]:
    if isinstance(column, Numeric) and column.is_time:
        raise LinealError("The response is a time, and not categories. Group it with cut(), or use lm.")
    return () if isinstance(column, Numeric) and column.kind == "number" else as_factor(column).levels


def _levels_in_order(node: Node, factor: Factor) -> tuple[str, ...]:
    if factor.ordered or _states_order(node):
        return factor.levels
    if factor.scores is not None:
        return tuple(sorted(factor.levels, key=factor.scores.__getitem__))
    if not np.isnan(factor.level_numbers()).any():
        return tuple(sorted(factor.levels, key=parse_number))
    raise _no_order(node.label, factor)


def _declared_column(node: Node, problem: Problem) -> Factor | None:
    """Return the column of categories that a call such as ordered(x) declares, if it lists no levels."""
    is_declared = node.calls("ordered") or node.calls("as.ordered") or node.calls("factor")
    if not is_declared or _lists_levels(node) or node.children[0].kind != "name":
        return None
    name = node.children[0]
    frame = problem.head.frame
    column = frame.column(name.value) if name.value in frame else None
    return column if isinstance(column, Factor) else None


def _refuse_dictionary_order(name: str, column: Factor) -> None:
    """Without levels, ordered() of text declares the order of the dictionary."""
    if column.ordered or column.scores is not None:
        return
    are_rising_numbers = (np.diff(column.level_numbers()) > 0).all()
    if not are_rising_numbers and list(column.levels) == in_dictionary_order(column.levels):
        raise _no_order(name, column)


def _no_order(name: str, factor: Factor) -> LinealError:
    example = ", ".join(f"'{level}'" for level in factor.levels[:3]) + (", ..." if len(factor.levels) > 3 else "")
    return LinealError(
        f"'{name}' has no order of its own, and dictionary order is unlikely to be right. List its levels from lowest "
        f"to highest, as in ordered({name}, levels = c({example})), or use family='multinomial'."
    )


def _states_order(node: Node) -> bool:
    """Intervals are in order, and so are levels that the formula lists."""
    return node.calls("cut") or ((node.calls("factor") or node.calls("ordered")) and _lists_levels(node))


def _lists_levels(node: Node) -> bool:
    return "levels" in node.marks or (len(node.marks) > 1 and not node.marks[1])


def _require_answers(name: str, names: tuple[str, ...]) -> None:
    """A non-answer at an end of the scale is there by its code. One in the middle was put there on purpose."""
    ends = [level for level in (names[0], names[-1]) if is_non_answer(level)]
    if ends:
        raise LinealError(
            f"'{name}' has {listing(ends)} at the end of its order, where it would count as the most extreme answer. "
            "Make it missing, or list the levels that are ranked with ordered(..., levels = c(...))."
        )


def _counts_of(is_ordered: bool, part: LoadedProblem) -> dict[str, float]:
    node, column = response_column(part.model)
    used = part.model.used_column(column)
    if isinstance(used, Numeric):  # Naming each value of a continuous response would take long.
        _require_few(node.label, len(np.unique(used.values[: 100 * MOST_CATEGORIES])))
    factor = as_factor(used)
    if is_ordered and factor.scores is not None:
        scores(factor, f"The order of '{node.label}'")  # This refuses a code for no answer.
    counts = np.bincount(factor.codes, part.weights, len(factor.levels)).tolist()
    return {level: count for level, count in zip(factor.levels, counts, strict=True) if count}


def _require_few(name: str, count: int) -> None:
    if count > MOST_CATEGORIES:
        raise LinealError(
            f"'{name}' has more than {MOST_CATEGORIES} different values, which is too many categories. Group them "
            "with cut(), or use lm if it is a measurement."
        )


def _require_several(name: str, names: tuple[str, ...]) -> None:
    if len(names) < 2:
        raise LinealError(f"'{name}' is the same in every row, so there is nothing to model. Check the data.")
    if len(names) == 2:
        raise LinealError(
            f"'{name}' has only two categories in the rows used, {listing(names)}. Use family='binomial', which is "
            "the same model."
        )


def category_notes(problem: Problem, categories: Categories) -> list[str]:
    """Return the sentences on the categories' order, and on any that are empty."""
    node, _ = response_column(problem.head.model)
    response = named_variable(node, problem.frame.labels)
    notes: list[str] = []
    if categories.is_ordered:
        notes.append(say("The order of {} is {}.", response, _shortened(categories.names)))
    if categories.empty:
        verb = "is" if len(categories.empty) == 1 else "are"
        empty = series(categories.empty, "or")
        notes.append(say("No row has {} = {}, which {} left out of the model.", response, empty, verb))
    return notes


def _shortened(names: tuple[str, ...]) -> Text:
    return join(" < ", names if len(names) <= 8 else [*names[:3], "…", names[-1]])

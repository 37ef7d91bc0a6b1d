"""This module holds labelled items that are compared within subjects to one coding, and says how they were scored."""

from collections.abc import Mapping

from lineal.data.columns import Column, Factor
from lineal.data.frame import Frame
from lineal.errors import LinealError
from lineal.formula.labels import named_variable
from lineal.formula.operators import scoring_note
from lineal.formula.syntax import Node
from lineal.prose import say, series


def require_same_codes(columns: Mapping[str, Column]) -> None:
    """Refuse labelled items that give one answer different codes, since that alone would make their scores differ."""
    first_seen: dict[str, tuple[str, float]] = {}
    for name, column in columns.items():
        if not isinstance(column, Factor) or column.scores is None:
            continue
        for answer in column.used_levels():
            if answer not in column.scores:
                continue
            code = column.scores[answer]
            other, other_code = first_seen.setdefault(answer, (name, code))
            if code != other_code:
                raise LinealError(
                    f"'{answer}' has the code {other_code:g} in '{other}' and {code:g} in '{name}', so their scores "
                    "cannot be compared. Recode one of them, or read the file with labels=False to compare the codes "
                    "as they are."
                )


def comparable_items(response: Node, frame: Frame) -> Mapping[Node, Column]:
    """Return the data's own columns in a response such as cbind(pre, post), provided that their codes agree."""
    names = [node for node in response.children if node.kind == "name" and node.value in frame]
    items = {node: frame.column(node.value) for node in names}
    require_same_codes({node.label: column for node, column in items.items()})
    return items


def scoring_notes(items: Mapping[Node, Column], frame: Frame) -> list[str]:
    """Say how labelled items were scored, in one sentence for those that were scored alike."""
    alike: dict[str, list[Node]] = {}
    for node, column in items.items():
        for scoring in scoring_note("", column):
            alike.setdefault(str(scoring), []).append(node)
    notes = []
    for nodes in alike.values():
        names = [named_variable(node, frame.labels) for node in nodes]
        notes += scoring_note(names[0] if len(names) == 1 else say("Each of {}", series(names)), items[nodes[0]])
    return notes

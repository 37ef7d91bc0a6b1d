"""The columns of a wide response, and how those that are labelled items were scored."""

from collections.abc import Mapping

from lineal.data.columns import Column
from lineal.data.frame import Frame
from lineal.formula.labels import named_variable
from lineal.formula.operators import scoring_note
from lineal.formula.syntax import Node
from lineal.prose import say, series


def named_columns(response: Node, frame: Frame) -> dict[Node, Column]:
    """Return the data's own columns among the arguments of a response such as cbind(pre, post)."""
    names = [node for node in response.children if node.kind == "name" and node.value in frame]
    return {node: frame.column(node.value) for node in names}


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

"""Reading several measures of each subject, from a long table or a wide one."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lineal.analysis.classical.grouped_samples import Samples
from lineal.analysis.classical.samples import (
    column_names,
    formula_data,
    matched_variables,
    measured,
    model_factors,
    model_notes,
    refuse_data_without_formula,
    require_one_scale,
)
from lineal.analysis.describe.groups import Cells
from lineal.data.columns import as_factor
from lineal.data.frame import Frame
from lineal.data.inputs import Data
from lineal.errors import LinealError, counted, listing
from lineal.formula.design import response_column
from lineal.formula.groupings import cells_of
from lineal.formula.labels import named_variable, variable_label
from lineal.formula.model_frame import ModelFrame, model_frame
from lineal.formula.operators import scoring_note
from lineal.formula.paired_items import require_same_codes
from lineal.formula.parse import parse_formula
from lineal.formula.syntax import Node, quoted

_FORMS = "Write 'y ~ time | id' for a long table, or '~ pre + post + later' for a wide one."
_SUBJECT = "subject"


def read_matched(x: str | ArrayLike, second: Data, data: Data) -> Samples:
    """Return a sample for each condition, with the subjects in the same order in all. Ordered categories are scored."""
    if not isinstance(x, str):
        refuse_data_without_formula(data)
        if second is not None or np.ndim(x) != 2:
            raise LinealError(f"Give one table with a row for each subject, or a formula and its data. {_FORMS}")
        return _of_table(x)

    formula = parse_formula(x)
    source = formula_data(x, second, data)
    response = formula.response
    right = formula.right
    if response is None and right.marks[:1] != ("|",):
        return _of_columns(model_frame(x, source))
    if response is not None and response.calls("cbind") and right.text == "1":
        return _of_columns(model_frame("~ " + " + ".join(map(_as_term, response.children)), source))
    if response is None or right.kind != "chain" or right.marks != ("|",):
        raise LinealError(f"'{formula.text}' does not say which values are of one subject. {_FORMS}")
    condition, subject = right.children
    ids = cells_of(subject).text
    return _of_rows(model_frame(f"{response.text} ~ {condition.text}", source, {_SUBJECT: ids}), subject)


def _as_term(node: Node) -> str:
    """Keep arithmetic from being read as a formula's operators."""
    return node.text if node.kind in ("name", "call") else f"I({node.text})"


def _of_table(given: Any) -> Samples:
    table = given if isinstance(given, pd.DataFrame) else pd.DataFrame(given).rename(columns=_column_name)
    frame = Frame(table)
    return _of_columns(model_frame("~ " + " + ".join(map(quoted, frame.names)), frame))


def _column_name(key: object) -> str:
    return f"condition {key + 1}" if isinstance(key, int) else str(key)


def _of_columns(model: ModelFrame) -> Samples:
    nodes = list(model.terms.predictors)
    if len(nodes) < 2:
        raise LinealError(f"Each subject needs at least 2 measures. {_FORMS}")
    measures = {node.label: model.variables[node] for node in nodes}
    require_same_codes(measures)
    require_one_scale(measures)
    return matched_variables(model, nodes, ranks=True)


def _of_rows(model: ModelFrame, subject: Node) -> Samples:
    """Spread a long table, and keep the subjects who have every condition."""
    labels = model.frame.labels
    node, column = response_column(model)
    by = ", ".join(variable_label(predictor, labels) for predictor in model.terms.predictors)
    conditions = Cells.of(model_factors(model), model.n_rows)
    count = len(conditions.keys)
    if count < 2:
        raise LinealError(f"Each subject needs at least 2 conditions, and there is only one. {_FORMS}")
    subjects = Cells.of([as_factor(model.extras[_SUBJECT].take(model.positions))], model.n_rows)

    places = subjects.codes * count + conditions.codes
    is_repeat = pd.Index(places).duplicated()
    if is_repeat.any():
        who, when = divmod(int(places[is_repeat.argmax()]), count)
        raise LinealError(
            f"{subject.label} '{subjects.names[who]}' has several rows for {by} '{conditions.names[when]}'. Average"
            " them first, or check that no two subjects share an id."
        )
    is_complete = np.bincount(subjects.codes) == count
    if not is_complete.any():
        raise LinealError(
            f"No {subject.label} has a value for every {by}. For independent groups, use kruskal_test. {_FORMS}"
        )
    kept = np.flatnonzero(is_complete[subjects.codes])
    values = model.used(measured(node.label, column, ranks=True))
    wide = values[kept[places[kept].argsort()]].reshape(-1, count)

    notes = model_notes(model) + scoring_note(named_variable(node, labels), column)
    if not is_complete.all():
        lost = [subjects.names[who] for who in np.flatnonzero(~is_complete)]
        verb = "was" if len(lost) == 1 else "were"
        notes.append(f"{counted(len(lost), 'subject')} {verb} left out for lack of a condition: {listing(lost)}.")
    groups = dict(zip(conditions.names, wide.T, strict=True))
    return Samples(variable_label(node, labels), by, groups, paired=True, notes=notes, variables=column_names(model))

"""The tables with which a report describes the rows that a model used."""

from dataclasses import replace

import pandas as pd

from lineal.analysis.describe.correlate import correlate
from lineal.analysis.describe.table_one import table_one
from lineal.data.frame import Frame
from lineal.data.survey import SurveyFrame
from lineal.display.blocks import Block, Table
from lineal.formula.design import response_column
from lineal.models.core.capabilities import BinaryOutcome
from lineal.models.core.categories import Categories
from lineal.models.core.imputations import Imputations
from lineal.models.core.model import Model
from lineal.models.marginal.grid import Grid

_MOST_DESCRIBED = 30


def sample_tables(fit: Model, grid: Grid) -> list[Block]:
    """Describe the rows used: the numeric columns with their correlations, and the categories."""
    if fit.problem.sampling is not None:
        weighted = table_one(SurveyFrame(Frame(_used_data(fit, grid)), None, fit.problem.sampling))
        return [block for block in weighted.blocks() if isinstance(block, Table)]
    notes = []
    if grid.observed.weights is not None:
        notes.append("These figures are unweighted.")
    if not fit.units.are_rows:
        notes.append(f"These figures are of the rows, and not of the {fit.units.name}.")
    if fit.problem.is_streamed:
        notes.append(f"This table, the plotted points, any ROC curve and the checks: {grid.problem.caveats[-1]}")
    if fit.capability(Imputations):
        notes.append("These figures are of the values that were observed, without those imputed.")
    used = _used_data(fit, grid)
    numeric = [str(name) for name in used if used[name].dtype.kind in "fiu" and used[name].nunique() > 1]
    correlated = numeric if len(numeric) > 1 else []
    others = [str(name) for name in used if name not in correlated and used[name].dtype.kind not in "mM"]
    tables = []
    if correlated:
        # The tests of correlations take the rows to be independent.
        tables.append(correlate(Frame(used), correlated).matrix_table(has_stars=fit.units.are_rows))
    if others:
        tables += [block for block in table_one(Frame(used), others).blocks() if isinstance(block, Table)]
    return [replace(each, notes=[*each.notes, *notes]) for each in tables]


def _used_data(fit: Model, grid: Grid) -> pd.DataFrame:
    """Return the model's columns on the rows used, with numbers that it treats as groups made categories."""
    model = grid.problem.model
    response, _ = response_column(model)
    names = [name for name in dict.fromkeys([*response.names(), *grid.variables]) if name in model.frame]
    used = pd.DataFrame({name: model.frame.series(name).array[model.positions] for name in names[:_MOST_DESCRIBED]})
    if imputations := fit.capability(Imputations):
        used = imputations.rows.observed_table(names[:_MOST_DESCRIBED])
    categorical = [name for name, variable in grid.variables.items() if variable.is_categorical]
    outcome = fit.capability(BinaryOutcome)
    has_levels = fit.capability(Categories) is not None or (outcome is not None and outcome.is_level)
    if has_levels and response.kind == "name":
        categorical.append(response.value)
    used = used.astype({name: "category" for name in categorical if name in used and used[name].dtype.kind in "fiub"})
    used.attrs["labels"] = model.frame.labels
    return used

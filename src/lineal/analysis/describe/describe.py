"""Descriptive statistics of each column, as in a paper's first table."""

import math
from functools import partial

import numpy as np

from lineal.analysis.describe.description import Description, Statistics
from lineal.analysis.describe.groups import Cells
from lineal.analysis.describe.selection import column_names, is_quantitative, select_columns
from lineal.analysis.describe.streamed_description import StreamedDescription, describe_streamed
from lineal.analysis.survey.description import SurveyDescription, weighted_statistics
from lineal.data.columns import Numeric, as_factor
from lineal.data.frame import Frame
from lineal.data.inputs import Data, as_source
from lineal.data.survey import Survey, survey_frame
from lineal.errors import LinealError, warn
from lineal.formula.model_frame import refuse_numbers_stored_as_text
from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.column_statistics import descriptives
from lineal.numerics.runtime.parallel import in_parallel
from lineal.options import Names

# Up to this many rows, starting threads costs more than it saves.
_MOST_ROWS_IN_ONE_THREAD = 20_000


def describe(data: Data, columns: Names = None, *, by: Names = None) -> Description | StreamedDescription:
    """Describe each column, in all the rows or `by` groups. The statistics are defined as in R's psych.

    A boolean column counts as 0 and 1, so its mean is the share that is true. Of a `survey`, the statistics are
    weighted, and have design-based errors.

    >>> iris = li.describe(li.dataset("iris"), "Petal.Width", by="Species")
    >>> iris.tidy()[["Species", "n", "mean", "sd"]].round(2)
          Species   n  mean    sd
    0      setosa  50  0.25  0.11
    1  versicolor  50  1.33  0.20
    2   virginica  50  2.03  0.27
    """
    by = column_names(by)
    if isinstance(data, Survey):
        data = survey_frame(data)
    source = as_source(data)
    frame, names = select_columns(source or data, columns, besides=by)
    if source is not None:
        return describe_streamed(source, frame, names, by)

    if not names:
        raise LinealError("There is no column to describe besides the groups. Name some.")
    cells = Cells.of([as_factor(frame.column(name)) for name in by], frame.n_rows)
    if not cells.keys:
        raise LinealError(f"Every row is missing its group in {', '.join(by)}. Choose another column for by=.")

    statistics = _statistics_of_columns(frame, names, cells)
    doubts = []
    for name in names:
        if name in statistics:
            doubts += _doubts_of_infinite_values(name, statistics[name])
        else:
            doubts += _doubts_of_numbers_read_as_text(name, frame)
    for doubt in doubts:
        warn(doubt)
    if frame.sampling is not None:
        return SurveyDescription(frame, names, by, cells, statistics, doubts, frame.sampling)
    return Description(frame, names, by, cells, statistics, doubts)


def _statistics_of_columns(frame: Frame, names: list[str], cells: Cells) -> dict[str, list[Statistics]]:
    """Return the statistics of each quantitative column in each cell."""
    values = {}
    for name in names:
        column = frame.column(name)
        if isinstance(column, Numeric) and is_quantitative(column):
            values[name] = column.values

    work = partial(_statistics_by_cell, cells)
    if frame.sampling is not None:
        work = partial(weighted_statistics, frame.sampling, cells)
    if frame.n_rows > _MOST_ROWS_IN_ONE_THREAD:
        statistics = list(in_parallel(work, values.values()))
    else:
        statistics = [work(column_values) for column_values in values.values()]
    return dict(zip(values, statistics, strict=True))


def _statistics_by_cell(cells: Cells, values: Array) -> list[Statistics]:
    # Infinite values make NaNs, and get a warning that names their column instead of NumPy's.
    with np.errstate(invalid="ignore"):
        return [descriptives(cell_values) for cell_values in cells.split(values)]


def _doubts_of_infinite_values(name: str, by_cell: list[Statistics]) -> list[str]:
    if any(math.isinf(cell["min"]) or math.isinf(cell["max"]) for cell in by_cell):
        return [f"'{name}' has infinite values, so its mean and spread are undefined. Drop or recode them."]
    return []


def _doubts_of_numbers_read_as_text(name: str, frame: Frame) -> list[str]:
    """Return a sentence on a column of numbers with a stray word in it, which a model would refuse."""
    try:
        refuse_numbers_stored_as_text(name, frame.column(name))
    except LinealError as error:
        return [f"{error} It is described as categories."]
    return []

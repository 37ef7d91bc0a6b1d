"""The design-based test of whether a characteristic differs between groups."""

import numpy as np

from lineal.analysis.classical.contingency_table import ContingencyTable
from lineal.analysis.describe.characteristics import Characteristic
from lineal.analysis.describe.groups import Cells
from lineal.analysis.survey.means import group_means
from lineal.analysis.survey.tables import SurveyTable
from lineal.data.columns import as_factor
from lineal.data.frame import Frame
from lineal.data.sampling import Sampling
from lineal.errors import LinealError
from lineal.formula.operators import numbers
from lineal.numerics.arrays import Array
from lineal.numerics.survey.weighted import mid_ranks


def design_based_test(
    characteristic: Characteristic, frame: Frame, sampling: Sampling, cells: Cells
) -> tuple[str, float]:
    """Return the name and the p-value of the test of shares, of means, or of ranks (Lumley and Scott, 2013)."""
    column = frame.column(characteristic.name)
    if characteristic.kind == "category":
        factor = as_factor(column)
        values = factor.lookup(np.arange(len(factor.levels)))
    else:
        values = numbers(column, characteristic.name)
    rows = np.flatnonzero((cells.codes >= 0) & ~np.isnan(values))
    values = values[rows].astype(float)
    met, groups = np.unique(cells.codes[rows], return_inverse=True)
    if len(met) < 2 or values.min() == values.max():
        raise LinealError("It has values in only one group, or only one value. Check the data.")
    sampling = sampling.take(rows)

    if characteristic.kind == "category":
        return "the Rao-Scott test", _p_value_of_shares(characteristic.label, values, groups, sampling)
    if characteristic.kind == "median":
        name = (
            "the design-based Wilcoxon test"
            if len(met) == 2
            else f"the design-based Kruskal-Wallis test ({sampling.wald} Wald F)"
        )
        values = mid_ranks(values, sampling.weights)
    else:
        name = "the design-based t test" if len(met) == 2 else f"the design-based {sampling.wald} Wald F test"
    test = group_means(values, groups, sampling).joint(np.diff(np.eye(len(met)), axis=0))
    if test.is_untestable:
        raise LinealError("The groups lie in too few clusters for their means to be compared. Merge some.")
    return name, test.p_value


def _p_value_of_shares(label: str, values: Array, groups: Array, sampling: Sampling) -> float:
    met, levels = np.unique(values, return_inverse=True)
    cells = groups * len(met) + levels
    counts = np.bincount(cells, minlength=(groups.max() + 1) * len(met)).reshape(-1, len(met))
    table = SurveyTable.of(ContingencyTable(counts, ["the groups", label], [], []), cells, sampling)
    return table.rao_scott(table.expected_if_independent).test.p_value

"""This module compares a sample's moments with those that a structural model implies."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Block, Heading, Table
from lineal.display.columns import Column, Numbers, Stub, Stubs
from lineal.display.result import Result
from lineal.display.statements import Statement
from lineal.errors import require_choice
from lineal.formula.labels import Labels
from lineal.models.sem.estimation import Estimator
from lineal.models.sem.likelihood_estimator import MaximumLikelihood
from lineal.models.sem.ordinal_estimator import DiagonallyWeighted
from lineal.models.sem.wording import in_group, parameter_words
from lineal.numerics.arrays import Array
from lineal.numerics.sem.discrepancy import GroupPoint
from lineal.numerics.sem.path_model import Entries, moment_pairs
from lineal.prose import paper_only, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NOTE = "Each is the sample's covariance less the model's, over the product of the sample's standard deviations."


@dataclass(frozen=True, eq=False, repr=False)
class MomentResiduals(Result):
    """This is the result of a structural model's `residuals`.

    Its tidy table has each moment's `observed` and `fitted` values, their difference `residual`, and that difference
    on the scale of a `correlation`.
    """

    _table: pd.DataFrame
    _names: list[str]
    _labels: Labels

    def tidy(self) -> pd.DataFrame:
        table = self._table.copy()
        return table if table["group"].iloc[0] else table.drop(columns="group")

    def _by_group(self) -> dict[str, pd.DataFrame]:
        return {str(name): rows for name, rows in self._table.groupby("group", sort=False)}

    def _matrix(self, rows: pd.DataFrame) -> Array:
        """Return a group's residual correlations, in the lower triangle."""
        covariances = rows[rows["op"] == "~~"]
        position = {name: j for j, name in enumerate(self._names)}
        matrix = np.full((len(position), len(position)), np.nan)
        matrix[covariances["rhs"].map(position), covariances["lhs"].map(position)] = covariances["correlation"]
        return matrix

    def _statements(self) -> list[Statement]:
        statements = []
        for group, rows in self._by_group().items():
            pairs = rows[(rows["op"] == "~~") & (rows["lhs"] != rows["rhs"])]
            if len(pairs):
                row = pairs.to_dict("records")[int(pairs["correlation"].abs().argmax())]
                size = apa.bounded(row["correlation"])
                opening = in_group("The largest residual correlation", group)
                sentence = say("{} was {}, for {}.", opening, size, parameter_words(row, self._labels))
                statements.append(Statement(sentence, size, [group or "(Model)"]))
        return statements or [Statement("The model has one variable, and so no residual correlation.")]

    def blocks(self) -> list[Block]:
        stubs = [Stub(f"{j}. {name}", f"{j}. {self._labels.get(name, name)}") for j, name in enumerate(self._names, 1)]
        blocks: list[Block] = []
        for group, rows in self._by_group().items():
            columns: list[Column] = [Stubs(paper_only("Variable"), stubs)]
            for j, values in enumerate(self._matrix(rows).T.round(10).tolist(), 1):
                columns.append(Numbers(str(j), values, "bounded"))
            means = rows[rows["op"] == "~1"].set_index("lhs")["correlation"].round(10)
            if means.any():
                columns.append(Numbers("Mean", means.reindex(self._names).tolist(), "statistic"))
            blocks += [
                Heading(in_group(say("Residual correlations"), group)),
                Table(columns, notes=[_NOTE], is_rounded=True),
            ]
        return blocks

    def plot(self, *, group: object = None) -> "Figure":
        """Draw the residual correlations of the first group, or of another, as a map of colours."""
        from lineal.display.plots.heat_map import heat_map

        groups = self._by_group()
        name = next(iter(groups)) if group is None else str(group)
        require_choice("group", name, groups)
        matrix = self._matrix(groups[name])
        labels = [self._labels.get(each, each) for each in self._names]
        limit = max(0.1, float(np.abs(np.tril(matrix, -1)).max()))
        np.fill_diagonal(matrix, np.nan)
        return heat_map(
            np.fmax(matrix, matrix.T), None, labels, in_group("Residual correlation", name), cluster=False, limit=limit
        )


def moment_residuals(estimator: Estimator[GroupPoint]) -> MomentResiduals:
    """Compare each group's moments. With ordered variables they are those of the latent responses."""
    roles = estimator.structure.roles
    names = np.array(roles.observed, object)
    tables = []
    for position, group in enumerate(estimator.sample.groups):
        if isinstance(estimator, DiagonallyWeighted):
            moments, observed, fitted, scales = _latent_moments(estimator, position)
        else:
            assert isinstance(estimator, MaximumLikelihood)
            moments, observed, fitted, scales = _normal_moments(estimator, position)
        rhs = np.full(len(observed), "", object)
        has_source = np.isin(moments.kinds, ["~", "~~"])
        rhs[has_source] = names[moments.sources[has_source]]
        rhs[moments.rows["|"]] = [f"t{k + 1}" for k in moments.sources[moments.rows["|"]]]
        columns: dict[str, Any] = {"group": group.name, "lhs": names[moments.targets], "op": moments.kinds, "rhs": rhs}
        columns |= {"observed": observed, "fitted": fitted, "residual": observed - fitted}
        tables.append(pd.DataFrame(columns | {"correlation": (observed - fitted) / scales}))
    shown = roles.dependent if isinstance(estimator, DiagonallyWeighted) else roles.observed
    return MomentResiduals(pd.concat(tables, ignore_index=True), shown, estimator.sample.labels)


def _normal_moments(estimator: MaximumLikelihood, group: int) -> tuple[Entries, Array, Array, Array]:
    """Return what each moment is, its two values, and the scale of their difference."""
    sample = estimator.sample.groups[group].moments
    implied = estimator.implied[group]
    p = len(sample.means)
    used = slice(None if estimator.has_means else -p)
    later, earlier = (each[used] for each in moment_pairs(p))
    observed = np.vstack([sample.covariance, sample.means])[later, earlier]
    fitted = np.vstack([implied.covariance[:p, :p], implied.means[:p]])[later, earlier]
    sds = np.append(np.sqrt(sample.covariance.diagonal()), 1)
    return Entries(np.where(later == p, "~1", "~~"), earlier, later), observed, fitted, sds[later] * sds[earlier]


def _latent_moments(estimator: DiagonallyWeighted, group: int) -> tuple[Entries, Array, Array, Array]:
    layout = estimator.groups[group].layout
    sds = estimator.moments[group].residual_sds
    scales = sds[layout.targets]
    scales[layout.rows["~~"]] *= sds[layout.sources[layout.rows["~~"]]]
    scales[layout.rows["~"]] /= np.sqrt(estimator.covariances[group].diagonal())[layout.sources[layout.rows["~"]]]
    return layout, estimator.moments[group].statistics, estimator.point.groups[group].fitted[0], scales

"""This module finds the composite reliability and the average variance extracted of a structural model's factors."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lineal.display import apa
from lineal.display.blocks import Block, Heading
from lineal.display.result import Result
from lineal.display.statements import Statement, labelled
from lineal.display.tabulate import tabulate
from lineal.display.tidy import Columns, records, tidy_frame
from lineal.errors import LinealError
from lineal.formula.labels import named_listing
from lineal.models.sem.estimation import Estimator
from lineal.models.sem.ordinal_estimator import DiagonallyWeighted
from lineal.models.sem.specification import Roles
from lineal.models.sem.syntax import Statement as Parameter
from lineal.models.sem.wording import in_group
from lineal.numerics.arrays import Array
from lineal.numerics.sem.discrepancy import GroupPoint
from lineal.numerics.sem.latent_correlation import corner_excess
from lineal.prose import join, paper_only, say

_KEY = (
    "ω is the composite reliability: the share of the variance of the items' sum that is the factor's. AVE is the "
    "average variance extracted."
)


@dataclass(frozen=True, eq=False, repr=False)
class CompositeReliability(Result):
    """This is the result of a structural model's `reliability`.

    Its tidy table has each factor's `omega` and `ave`. By Fornell and Larcker's criterion, the AVE should exceed
    `shared_variance`, the factor's largest squared correlation with another.
    """

    columns: Columns
    notes: list[str]

    def tidy(self) -> pd.DataFrame:
        return tidy_frame(self.columns)

    def _statements(self) -> list[Statement]:
        statements = []
        for row in records(self.columns):
            known = [(name, row[key]) for key, name in (("omega", "ω"), ("ave", "AVE")) if not math.isnan(row[key])]
            figures = join(", ", [say("{} = {}", name, apa.bounded(value)) for name, value in known])
            statements.append(labelled(in_group(row["factor"], row.get("group", "")), figures, row["factor"]))
        return statements

    def blocks(self) -> list[Block]:
        columns = dict(self.columns)
        if np.isnan(columns["shared_variance"]).all():
            del columns["shared_variance"]
        headings = {
            "group": "Group",
            "factor": paper_only("Factor"),
            "n_items": "Items",
            "omega": "ω",
            "ave": "AVE",
            "shared_variance": say("Largest r² with another factor"),
        }
        table = tabulate(
            columns,
            headings,
            meanings={"n_items": "count", "omega": "bounded", "ave": "bounded", "shared_variance": "bounded"},
            notes=self.notes,
            marks_missing=True,
        )
        return [Heading(say("Reliability of the factors")), table]


def composite_reliability(estimator: Estimator[GroupPoint]) -> CompositeReliability:
    """Describe each factor with two or more observed indicators. As in semTools, denominators are the sample's."""
    roles = estimator.structure.roles
    found: list[tuple[Any, ...]] = []
    reversed_items: dict[str, None] = {}
    for position, (group, table) in enumerate(zip(estimator.sample.groups, estimator.structure.tables, strict=True)):
        values = estimator.models[position].values(estimator.theta)
        indicators: dict[int, dict[int, float]] = {}
        for row, value in zip(table, values.tolist(), strict=True):
            if row.op == "=~" and row.rhs in roles.observed and value:
                indicators.setdefault(roles.everything.index(row.lhs), {})[roles.observed.index(row.rhs)] = value
        covariance = estimator.implied[position].covariance
        higher = _higher_order_loadings(table, roles, indicators, estimator.implied[position].total)
        for factor, by_item in (indicators | higher).items():
            if len(by_item) < 2:
                continue
            items = np.array(list(by_item))
            loadings = np.array(list(by_item.values()))
            signs = np.sign(loadings) * (1 if (loadings > 0).mean() >= 0.5 else -1)
            if factor not in higher:
                reversed_items |= dict.fromkeys(roles.observed[j] for j in items[signs < 0])
            common = np.outer(loadings, loadings) * covariance[factor, factor]
            others = [other for other in indicators if other != factor and factor not in higher]
            shared = covariance[factor, others] ** 2 / covariance[factor, factor] / covariance.diagonal()[others]
            omega, ave = _shares(estimator, position, items, signs, common)
            if factor in higher:
                if math.isnan(omega):
                    continue
                ave = math.nan
            name = roles.everything[factor]
            found.append((group.name, name, len(items), omega, ave, max(shared, default=math.nan)))
    if not found:
        raise LinealError("The model has no factor with two observed indicators. Define one with =~.")

    names = ("group", "factor", "n_items", "omega", "ave", "shared_variance")
    columns: dict[str, Any] = dict(zip(names, map(list, zip(*found, strict=True)), strict=True))
    if len(estimator.models) == 1:
        del columns["group"]
    notes = [_KEY]
    if reversed_items:
        listed = named_listing(reversed_items, estimator.sample.labels)
        notes.append(say("An item that loads against the rest counts as reversed: {}.", listed))
    if isinstance(estimator, DiagonallyWeighted):
        notes.append(
            "For ordered items, ω is of the summed ranks (Green and Yang, 2009), and AVE of the latent responses."
        )
    if np.isnan(columns["omega"]).any():
        notes.append("A factor with both ordered and continuous items has no ω.")
    if np.isnan(columns["ave"]).any():
        notes.append(
            "A second-order factor has no AVE. Its ω is of the sum of all its factors' items, with any that run "
            "against the rest reversed."
        )
    return CompositeReliability(columns, notes)


def _higher_order_loadings(
    table: list[Parameter], roles: Roles, indicators: dict[int, dict[int, float]], total: Array
) -> dict[int, dict[int, float]]:
    """Return the total effects of each second-order factor on the items of the factors that measure it."""
    found: dict[int, dict[int, float]] = {}
    for row in table:
        if row.op != "=~" or (factor := roles.everything.index(row.lhs)) in indicators:
            continue
        for item in indicators.get(roles.everything.index(row.rhs), {}):
            if total[item, factor]:
                found.setdefault(factor, {})[item] = float(total[item, factor])
    return found


def _shares(
    estimator: Estimator[GroupPoint], group: int, items: Array, signs: Array, common: Array
) -> tuple[float, float]:
    """Return ω and the AVE, given the part of the items' covariance matrix that their factor accounts for."""
    among = np.ix_(items, items)
    is_ordered = np.array(estimator.sample.levels)[items] > 0
    if not isinstance(estimator, DiagonallyWeighted) or not is_ordered.any():
        observed = estimator.sample.groups[group].moments.covariance[among]
        return float(signs @ common @ signs / (signs @ observed @ signs)), float(common.trace() / observed.trace())

    if estimator.structure.roles.exogenous:
        raise LinealError(
            "The reliability of ordered items is not supported with exogenous predictors. Fit the factors alone."
        )
    implied_variances = estimator.implied[group].covariance.diagonal()[items]
    common = common / np.sqrt(np.outer(implied_variances, implied_variances))
    ave = float(common.diagonal().mean())
    if not is_ordered.all():
        return math.nan, ave

    # An item's rank counts the thresholds that it passes, so a covariance of ranks is a sum over pairs of thresholds.
    moments = estimator.moments[group]
    layout = estimator.groups[group].layout
    fitted = estimator.point.groups[group].fitted[0]
    thresholds = [fitted[(layout.kinds == "|") & (layout.targets == j)] for j in items]
    owner = np.repeat(np.arange(len(items)), list(map(len, thresholds)))
    cuts = np.concatenate(thresholds)

    def variance_of_sum(correlations: Array) -> float:
        by_cut = np.clip(correlations[np.ix_(owner, owner)], -1, 1)
        return float(signs[owner] @ corner_excess(cuts[:, None], cuts, by_cut) @ signs[owner])

    return variance_of_sum(common) / variance_of_sum(moments.covariance[among]), ave

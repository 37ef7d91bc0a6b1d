"""Mediation in one call."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lineal.data.columns import Factor
from lineal.data.inputs import Data
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.result import Result
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, listing, require_choice, require_proportion
from lineal.formula.model_frame import ModelFrame, model_frame
from lineal.formula.syntax import quoted
from lineal.models.core.estimates import wald_columns
from lineal.models.mediation.mediation_model import Key, MediationModel, coded, require_distinct
from lineal.models.sem.sem import StructuralModel, delta_errors, sem
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import checked_replicates, chosen_seed, percentile_limits
from lineal.options import Names, as_list

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_MEDIATORS = {False: 20, True: 6}
_INTERVALS = {"percentile": "percentile bootstrap", "monte_carlo": "Monte Carlo", "sobel": "normal-theory (Sobel)"}
_CAUTION = "The effects are causal only if no unmeasured variable confounds any path; the data cannot show that."


@dataclass(frozen=True, eq=False, repr=False)
class Mediation(Result):
    """The result of `mediate`. `model` is the underlying `sem` fit."""

    plan: MediationModel
    model: StructuralModel
    x: str
    moderator: str | None
    labels: dict[str, str]
    interval: str
    simulation: tuple[int, int]
    level: float
    notes: list[str]

    @cached_property
    def _places(self) -> dict[tuple[str, str], int]:
        rows = zip(self.model.rows, self.model.estimator.model.free.tolist(), strict=True)
        return {(row.lhs, row.rhs): j for row, j in rows if row.op == "~" and row.lhs in self.plan.equations}

    @cached_property
    def _uncertainty(self) -> tuple[Array, Array]:
        """The parameters' covariance and degrees of freedom: for linear equations, those of least squares."""
        estimator, equations = self.model.estimator, self.plan.equations
        df, n = np.full(len(estimator.theta), math.inf), estimator.sample.n
        if self.model.robust:
            return estimator.vcov(robust=True), df
        j, model, vcov = list(self._places.values()), estimator.model, np.diag(np.ones(len(df)))
        df[j] = [n - 1 - len(equations[outcome]) for outcome, _ in self._places]
        # From the predictors' own covariances, which the model does not reproduce if it has a mediator's product.
        to, by, y = model.targets[model.rows["~"]], model.sources[model.rows["~"]], slice(model.n_dependent)
        information = (
            np.linalg.inv(estimator.implied.residual[y, y])[np.ix_(to, to)] * estimator.covariance[np.ix_(by, by)]
        )
        vcov[np.ix_(j, j)] = np.linalg.inv(information) / np.sqrt(np.outer(df[j], df[j]))
        return vcov, df

    def _effects(self, theta: Array) -> dict[Key, Array]:
        return self.plan.effects({path: theta[:, j] for path, j in self._places.items()})

    @property
    def paths(self) -> pd.DataFrame:
        """Each equation's coefficients."""
        (vcov, df), j = self._uncertainty, list(self._places.values())
        columns = wald_columns(self.model.estimator.theta[j], np.sqrt(vcov.diagonal()[j]), df[j], self.level)
        return tidy_frame(
            {"response": [path[0] for path in self._places], "term": [path[1] for path in self._places], **columns}
        )

    @cached_property
    def _table(self) -> pd.DataFrame:
        def stacked(theta: Array) -> Array:
            return np.column_stack(list(self._effects(theta).values()))

        estimator, vcov, names = self.model.estimator, self._uncertainty[0], self.model.roles.observed
        found, df = (
            self._effects(estimator.theta[None]),
            self._uncertainty[1][self._places[self.plan.y, next(iter(self.plan.x))]],
        )
        estimate = np.concatenate(list(found.values()))
        dfs = np.array([df if key[0] == "direct" else math.inf for key in found])
        columns = wald_columns(estimate, delta_errors(stacked, estimator.theta, vcov), dfs, self.level)
        if self.interval != "sobel":
            draws = self.model.draws
            if draws is None:
                count, seed = self.simulation
                scale = np.sqrt(vcov.diagonal())
                noise = np.random.default_rng(seed).multivariate_normal(
                    0 * scale, vcov / scale / scale[:, None], count, method="eigh"
                )
                draws = estimator.theta + noise * scale
            simulated = stacked(draws)
            columns["std_error"] = simulated.std(axis=0, ddof=1)
            columns["conf_low"], columns["conf_high"] = percentile_limits(
                simulated, np.array([1 - self.level, 1 + self.level]) / 2
            )
        variances = (
            estimator.implied.covariance
            if self.model.robust
            else estimator.covariance * estimator.sample.n / (estimator.sample.n - 1)
        )
        spread = dict(zip(names, np.sqrt(variances.diagonal()), strict=False))
        columns["std_partial"] = estimate / spread[self.plan.y]
        columns["std_all"] = columns["std_partial"] * spread.get(self.x, np.nan)
        totals = [found["total", *key[1:]][0] if key[0].startswith("indirect") else np.nan for key in found]
        keys = {"effect": [key[0] for key in found]} | (
            {"contrast": [key[1] for key in found]} if self.x not in self.plan.x else {}
        )
        keys |= {"moderator": [key[2] for key in found]} if self.moderator else {}
        return tidy_frame({**keys, **columns, "proportion": estimate / totals})

    def tidy(self) -> pd.DataFrame:
        """The effects. The statistic and p-value are by the delta method, which for an indirect effect is Sobel's test.

        `std_partial` is in SDs of y, `std_all` also per SD of x, and `proportion` is the share of the total effect.
        """
        return self._table.copy()

    def blocks(self) -> list[Block]:
        table, notes = (
            self._table,
            [
                f"Intervals are {numbers.percent(self.level)} {_INTERVALS[self.interval]}; p-values are by the delta"
                " method (Sobel's test)."
            ],
        )
        if ((table["proportion"] < 0) | (table["proportion"] > 1)).any():
            notes.append("Some effects have opposite signs, so their proportions of the total are hard to interpret.")
        headings = {
            "effect": "",
            "contrast": self.x,
            "moderator": self.moderator or "",
            "response": "Outcome",
            "term": "Predictor",
        }
        headings |= {"std_partial": "Part. std.", "std_all": "Std.", "proportion": "Proportion"}
        shown = table.drop(columns="statistic").dropna(axis=1, how="all")
        return [
            Heading(
                f"Mediation of {self.x} → {self.plan.y} through {', '.join(self.plan.mediators)}, n ="
                f" {self.model.estimator.sample.n:,}"
            ),
            tabulate(self.paths.drop(columns=["conf_low", "conf_high"]), headings, title="Paths:", stars=True),
            tabulate(
                shown, headings, title="Effects:", decimals=dict.fromkeys(("std_partial", "std_all", "proportion"), 3)
            ),
            Paragraph("\n".join([*notes, *self.notes, _CAUTION])),
        ]

    def apa(self) -> str:
        lines = []
        for row in self._table.to_dict("records"):
            kind, _, route = row["effect"].partition(" via ")
            at = row.get("moderator", np.nan)
            where = "" if pd.isna(at) else f" at {self.moderator} = {at if isinstance(at, str) else apa.value(at)}"
            subject = (
                kind
                if kind.startswith("index")
                else f"{kind} effect of {self.labels[self.x]} on {self.labels[self.plan.y]}"
            )
            contrast = f" ({row['contrast']})" if "contrast" in row else ""
            interval = apa.interval(row["conf_low"], row["conf_high"], self.level)
            lines.append(
                f"The {subject}{contrast}{f' via {route}' * bool(route)}{where} was {apa.value(row['estimate'])},"
                f" {interval}."
            )
        return "\n".join(lines)

    def plot(self, *, covariates: bool = False) -> "Figure":
        """The path diagram. Covariates are named in its note, or drawn if asked."""
        from lineal.display.plots.path_diagram import Arrow, path_diagram

        rows = [row for row in self.paths.to_dict("records") if covariates or row["term"] not in self.plan.covariates]
        names = dict.fromkeys(name for row in rows for name in (row["term"], row["response"]))
        arrows = [Arrow(row["term"], row["response"], apa.starred(row["estimate"], row["p_value"])) for row in rows]
        adjusted = (
            f", adjusted for {', '.join(self.plan.covariates)}" if self.plan.covariates and not covariates else ""
        )
        return path_diagram(
            {name: self.labels.get(name, name) for name in names}, arrows, note=f"Unstandardised paths{adjusted}."
        )


def mediate(
    data: Data,
    *,
    x: str,
    m: str | Sequence[str],
    y: str,
    covariates: Names = None,
    serial: bool = False,
    covary: bool = True,
    moderator: str | None = None,
    stage: str | Sequence[str] = "first",
    at: Sequence[float] | None = None,
    interval: str = "percentile",
    bootstrap: int = 5000,
    level: float = 0.95,
    seed: int | None = None,
) -> Mediation:
    """Split the effect of `x` on `y` into a direct part and parts through the mediators `m`, parallel or `serial`.

    A `moderator` acts on the "first" or "second" `stage`, on "both", or on a list that may add the "direct" path; a
    numeric one is taken `at` its mean and one SD either side. `interval` is "percentile", "monte_carlo" or "sobel";
    `bootstrap` counts the replicates or draws. A binary or ordered mediator or outcome is modelled by probit.

    >>> li.mediate(li.dataset("mroz"), x="educwm", m="educw", y="hearnw", seed=1).tidy()["estimate"].round(3).tolist()
    [-0.057, 0.144, 0.087]
    """
    require_choice("interval", interval := interval if bootstrap else "sobel", _INTERVALS)
    require_proportion("level", level)
    mediators, others = [m] if isinstance(m, str) else list(m), as_list(covariates)
    stages = frozenset(as_list(stage) if moderator else ())
    for each in stages:
        require_choice("stage", each, ("first", "second", "both", "direct"))
    if "both" in stages:
        stages = stages - {"both"} | {"first", "second"}
    if not 1 <= len(mediators) <= _MOST_MEDIATORS[serial] or (serial and moderator):
        raise LinealError(
            "mediate takes 1 to 20 parallel mediators, or up to 6 in series without a moderator. Use sem for others."
        )
    require_distinct(names := [x, *mediators, y, *others, *as_list(moderator)])
    rows = model_frame("~ " + " + ".join(map(quoted, names)), data)
    columns: dict[str, Any] = {name: rows.frame.series(name).array[rows.positions] for name in (*mediators, y)}
    ordered = [name for name in columns if _has_categories(rows, name)]
    if "second" in stages and ordered:
        raise LinealError(
            "The probit model cannot moderate the second stage. Use stage='first', or continuous variables."
        )
    (predictors, levels), adjusters = coded(rows, x), {k: v for name in others for k, v in coded(rows, name)[0].items()}
    moderators, settings = _moderator(rows, moderator, at)
    contrasts = dict(zip(predictors, [f"{level} - {levels[0]}" for level in levels[1:]] or [""], strict=True))
    plan = MediationModel(contrasts, mediators, y, list(adjusters), serial, covary, list(moderators), stages, settings)
    columns |= predictors | adjusters | moderators
    columns |= {name: columns[a] * columns[b] for each in stages for name, (a, b) in plan.products(each).items()}
    seed, count = chosen_seed(seed), checked_replicates(bootstrap) if bootstrap else 0
    model = sem(
        plan.syntax(),
        pd.DataFrame(columns),
        ordered=ordered,
        bootstrap=count if interval == "percentile" else None,
        seed=seed,
    )
    notes = rows.frame.reading_note + rows.dropped_note() + [note for note in model.notes if "are robust" not in note]
    notes += [f"{count:,} Monte Carlo draws, seed={seed}."] * (interval == "monte_carlo")
    if ordered:
        notes.append(
            f"{listing(ordered)}: binary or ordered, so modelled by probit. Effects are on the latent responses."
        )
    return Mediation(
        plan,
        model,
        x,
        moderator,
        {name: rows.frame.label(name) for name in names},
        interval,
        (count, seed),
        level,
        notes,
    )


def _has_categories(rows: ModelFrame, name: str) -> bool:
    column = rows.frame.column(name).take(rows.positions)
    return isinstance(column, Factor) or (
        len(np.unique(column.values[:100])) <= 2 and len(np.unique(column.values)) == 2
    )


def _moderator(
    rows: ModelFrame, name: str | None, at: Sequence[float] | None
) -> tuple[dict[str, Array], dict[Any, Array]]:
    """Its columns, and their values at each setting."""
    if name is None:
        return {}, {np.nan: np.zeros(0)}
    columns, levels = coded(rows, name)
    if levels:
        return columns, dict(zip(levels, np.eye(len(levels))[:, 1:], strict=True))
    values = columns[name]
    usual = (
        distinct
        if len(distinct := np.unique(values)) == 2
        else values.mean() + values.std(ddof=1) * np.array([-1, 0, 1])
    )
    return columns, {float(value): np.array([value]) for value in (usual if at is None else at)}

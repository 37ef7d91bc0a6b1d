"""`sem`: a structural equation model and its printout."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lineal.data.columns import Numeric
from lineal.data.frame import Frame
from lineal.data.inputs import Data
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph, tabulate
from lineal.display.tidy import one_row, tidy_frame
from lineal.errors import LinealError, listing, require_choice, suggestion, warn
from lineal.formula import operators
from lineal.formula.evaluate import Scope
from lineal.models.core.capabilities import CoefficientList, OwnComparison
from lineal.models.core.estimates import Estimates, wald_columns
from lineal.models.core.fit import Fit
from lineal.models.sem.comparison import ComparedStructure, compare_structural
from lineal.models.sem.estimation import DiagonallyWeighted, Estimator, MaximumLikelihood
from lineal.models.sem.fit_measures import RMSEA_LEVEL, fit_measures
from lineal.models.sem.path_list import PathList
from lineal.models.sem.sample import load_sample
from lineal.models.sem.specification import Roles, parameter_table, path_model, roles_in
from lineal.models.sem.syntax import Statement, Syntax, parse_model
from lineal.numerics.arrays import Array, row_norms
from lineal.numerics.distributions.resampling import (
    checked_replicates,
    chosen_seed,
    percentile_limits,
    without_failures,
)
from lineal.numerics.linalg.triangular import triangular_factor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SECTIONS = {
    "=~": "Loadings",
    "~": "Regressions",
    "~~": "Variances and covariances",
    "~1": "Intercepts",
    "|": "Thresholds",
    ":=": "Defined",
}


def delta_root(function: Callable[[Array], Array], theta: Array, vcov: Array) -> Array:
    """Return a root of the covariance of a function that takes parameters in rows."""
    errors = np.sqrt(vcov.diagonal())
    variances, directions = np.linalg.eigh(vcov / errors / errors[:, None])
    root = errors[:, None] * directions * np.sqrt(np.maximum(variances, 0))
    with np.errstate(invalid="ignore", over="ignore"):  # A definition may be infinite, and then has no error.
        steps = 1e-4 * errors
        slopes = (function(theta + np.diag(steps)) - function(theta - np.diag(steps))).T / (2 * steps)
        return np.asarray(slopes @ root)


def delta_errors(function: Callable[[Array], Array], theta: Array, vcov: Array) -> Array:
    """Return the standard errors of a function that takes parameters in rows."""
    return row_norms(delta_root(function, theta, vcov))


def parameter_name(row: Statement) -> str:
    return row.label or f"{row.lhs}{row.op}{row.rhs}"


@dataclass(frozen=True, eq=False, repr=False)
class StructuralModel(Fit):
    """The result of `sem`. `draws` are the free parameters in each bootstrap replicate."""

    syntax: Syntax
    roles: Roles
    rows: list[Statement]
    estimator: Estimator
    robust: bool
    draws: Array | None
    _notes: list[str]

    @property
    def title(self) -> str:
        return "structural equation model"

    @property
    def notes(self) -> list[str]:
        return list(self._notes)

    @cached_property
    def estimates(self) -> Estimates:
        """The free and the defined parameters, each named by its label, or else as lavaan does, such as y~x."""
        theta = self.estimator.theta
        if self.draws is None:
            root = delta_root(self.everything, theta, self.estimator.vcov(robust=self.robust))
        else:
            replicates = self.everything(self.draws)
            root = triangular_factor(replicates - replicates.mean(axis=0)).T / math.sqrt(len(replicates) - 1)
        names = [*map(parameter_name, self.rows), *self.syntax.definitions]
        is_fixed = np.append(self.estimator.model.free < 0, np.zeros(len(self.syntax.definitions), bool))
        position_of = {name: j for j, name in enumerate(names) if not is_fixed[j]}
        positions = list(position_of.values())
        return Estimates(list(position_of), self.everything(theta[None])[0, positions], root[positions], math.inf)

    def _offer(self, kind: object) -> object:
        if kind is Estimates:
            return self.estimates
        if kind is OwnComparison:
            return OwnComparison(compare_structural)
        if kind is ComparedStructure:
            return ComparedStructure(self.estimator, self.roles.observed, self.robust, self.figures)
        if kind is CoefficientList:
            return PathList(self.tidy, self.figures, self.notes, self.estimator.sample.labels)
        return None

    def with_definitions(self, values: Array) -> Array:
        """Rows of parameter values, each followed by the defined parameters."""
        known = {row.label: Numeric(values[:, j]) for j, row in reversed(list(enumerate(self.rows))) if row.label}
        for name, (line, node) in self.syntax.definitions.items():
            if unknown := [label for label in node.names() if label not in known and label != "pi"]:
                raise LinealError(
                    f"Line {line}: no parameter has the label '{unknown[0]}'. {suggestion(unknown[0], known)}"
                )
            if name in known:
                raise LinealError(f"Line {line}: '{name}' is already a label. Define it under another name.")
            with np.errstate(all="ignore"):
                result = operators.numbers(Scope(Frame.of_columns(known, len(values))).value(node), node.text)
            if len(result) not in (1, len(values)):
                raise LinealError(f"Line {line}: {node.text} is not one number. Use arithmetic on labels.")
            known[name] = Numeric(np.broadcast_to(result, len(values)))
        return np.column_stack([values, *(known[name].values for name in self.syntax.definitions)])

    def everything(self, theta: Array) -> Array:
        return self.with_definitions(self.estimator.model.values(theta))

    @cached_property
    def standardised(self) -> Array:
        model, implied = self.estimator.model, self.estimator.implied
        with np.errstate(invalid="ignore", divide="ignore"):
            total, left = np.sqrt(implied.covariance.diagonal()), np.sqrt(np.abs(implied.residual.diagonal()))
            to, by = model.targets, model.sources
            spreads = np.where(to == by, total[to] ** 2, left[to] * left[by])
            factors = np.select(
                [model.kinds == "~", model.kinds == "~~"], [total[by] / total[to], 1 / spreads], 1 / total[to]
            )
            values = model.values(self.estimator.theta)
            return np.asarray(self.with_definitions(np.where(values == 0, 0, values * factors)[None])[0])

    @property
    def r_squared(self) -> "pd.Series[float]":
        """Of each variable that others predict or measure."""
        implied, model = self.estimator.implied, self.estimator.model
        explained = np.unique(model.targets[model.rows["~"]])
        shares = 1 - implied.residual.diagonal()[explained] / implied.covariance.diagonal()[explained]
        return pd.Series(shares, [self.roles.everything[j] for j in explained], name="r_squared")

    def _unestimated(self) -> list[tuple[str, str, str, float, float]]:
        """What lavaan also lists: ordered variables' residual variances, and the exogenous variables' covariances."""
        implied, names, model = self.estimator.implied, self.roles.everything, self.estimator.model
        x = range(model.n_dependent, model.n_observed)
        pairs, total = (
            [(j, j) for j in model.ordered.tolist()] + [(i, j) for i in x for j in x if i <= j],
            implied.covariance.diagonal(),
        )
        return [
            (names[i], "~~", names[j], implied.residual[i, j], implied.residual[i, j] / math.sqrt(total[i] * total[j]))
            for i, j in pairs
        ]

    def tidy(self, *, level: float = 0.95) -> pd.DataFrame:
        """A row for each parameter. After a bootstrap, errors and percentile intervals are the bootstrap's."""
        theta, rest, defined = self.estimator.theta, self._unestimated(), list(self.syntax.definitions)
        if self.draws is None:
            errors = delta_errors(self.everything, theta, self.estimator.vcov(robust=self.robust))
        else:
            errors = np.std((replicates := self.everything(self.draws)) - replicates[0], axis=0, ddof=1)
        columns = wald_columns(self.everything(theta[None])[0], np.where(errors > 0, errors, np.nan), math.inf, level)
        if self.draws is not None:
            columns["conf_low"], columns["conf_high"] = percentile_limits(
                replicates, np.array([1 - level, 1 + level]) / 2
            )
        columns |= {key: np.where(errors == 0, columns["estimate"], columns[key]) for key in ("conf_low", "conf_high")}
        columns |= {"std_error": errors, "std_all": self.standardised}
        filler = {key: [row[3] for row in rest] for key in ("estimate", "conf_low", "conf_high")}
        filler["std_all"] = [row[4] for row in rest]
        filler["std_error"], at = [0.0] * len(rest), len(self.rows)
        keys = (
            [(r.lhs, r.op, r.rhs, r.label) for r in self.rows]
            + [(*row[:3], "") for row in rest]
            + [(n, ":=", "", n) for n in defined]
        )
        words = {name: [key[i] for key in keys] for i, name in enumerate(("lhs", "op", "rhs", "label"))}
        return tidy_frame(
            words | {key: np.insert(v, at, filler.get(key, [np.nan] * len(rest))) for key, v in columns.items()}
        )

    @cached_property
    def figures(self) -> dict[str, float]:
        return fit_measures(self.estimator, robust=self.robust)

    def glance(self) -> pd.DataFrame:
        """Where there is a `chisq_scaled`, the p-value is its."""
        return one_row(self.figures)

    def _fit_words(self) -> str:
        figures = {key.removesuffix("_scaled"): value for key, value in sorted(self.figures.items())}
        if not figures["df"]:
            return "The model is saturated, so its fit cannot be tested."
        shown = {
            key: apa.bounded(figures[key], 3) for key in ("cfi", "tli", "rmsea", "rmsea_low", "rmsea_high", "srmr")
        }
        test = apa.test(
            "Scaled χ²" if "chisq_scaled" in self.figures else "χ²", figures["chisq"], figures["p_value"], figures["df"]
        )
        return (
            f"{test}, CFI = {shown['cfi']}, TLI = {shown['tli']}, RMSEA = {shown['rmsea']},"
            f" {numbers.percent(RMSEA_LEVEL)} CI [{shown['rmsea_low']}, {shown['rmsea_high']}], SRMR = {shown['srmr']}."
        )

    def apa(self) -> str:
        """The fit, and a line for each regression and defined parameter."""
        lines = [
            f"{row['lhs']}{' on ' + row['rhs'] if row['rhs'] else ''}: b = {apa.value(row['estimate'])}, "
            f"{apa.interval(row['conf_low'], row['conf_high'], 0.95)}, β = {apa.value(row['std_all'])}."
            for row in self.tidy().query("op in ('~', ':=') and std_error > 0").to_dict("records")
        ]
        return "\n".join([self._fit_words(), *lines])

    def blocks(self) -> list[Block]:
        table, ordinal = self.tidy(), isinstance(self.estimator, DiagonallyWeighted)
        table = table[~table["lhs"].isin(self.roles.exogenous)]
        terms = [
            f"{r['lhs']} {r['op']} {r['rhs']}" + f" ({r['label']})" * bool(r["label"]) if r["op"] != ":=" else r["lhs"]
            for r in table.to_dict("records")
        ]
        table = table.assign(term=terms)
        shown, headings = (
            ["term", "estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high", "std_all"],
            {"statistic": "z", "std_all": "Std."},
        )
        sections = [
            tabulate(table.loc[table["op"] == op, shown], headings, title=f"{name}:", decimals={"std_all": 3})
            for op, name in _SECTIONS.items()
            if op in set(table["op"])
        ]
        shares = ", ".join(f"{name} {numbers.fixed(value, 3)}" for name, value in self.r_squared.items())
        criteria = [] if ordinal else [f"AIC = {self.figures['aic']:.1f}, BIC = {self.figures['bic']:.1f}"]
        method = "diagonally weighted least squares on probit latent responses" if ordinal else "maximum likelihood"
        lines = [self._fit_words(), *criteria, *[f"R²: {shares}"] * bool(shares), *self.notes]
        return [
            Heading(f"Structural equation model, by {method}, n = {self.estimator.sample.n:,}"),
            *sections,
            Paragraph("\n".join(lines)),
        ]

    def plot(self, *, standardized: bool = False) -> "Figure":
        """The path diagram, with the estimates and their stars."""
        from lineal.display.plots.path_diagram import Arrow, path_diagram

        arrows = [
            Arrow(
                *((r["lhs"], r["rhs"]) if r["op"] == "=~" else (r["rhs"], r["lhs"])),
                apa.starred(r["std_all" if standardized else "estimate"], r["p_value"]),
                r["op"] == "~~",
            )
            for r in self.tidy().to_dict("records")
            if r["op"] in ("~", "=~", "~~")
            and r["lhs"] != r["rhs"]
            and r["lhs"] not in self.roles.exogenous
            and r["estimate"]
        ]
        labels = {name: self.estimator.sample.labels.get(name, name) for name in self.roles.everything}
        return path_diagram(
            labels,
            arrows,
            latent=self.roles.latent,
            note=f"{'Standardised' if standardized else 'Unstandardised'} estimates.",
        )


def sem(
    model: str,
    data: Data,
    *,
    ordered: Collection[str] | bool = (),
    se: str | None = None,
    bootstrap: int | None = None,
    seed: int | None = None,
) -> StructuralModel:
    """Fit a model in lavaan's syntax to the complete rows, with the defaults of lavaan::sem.

    `se` is "standard", "robust" or "bootstrap"; `bootstrap`, the number of replicates, implies the last. Those named
    in `ordered` are binary or ordinal, and get probit latent responses with robust errors.

    >>> fit = li.sem("educw ~ a*educwm; hearnw ~ b*educw + educwm; ab := a*b", li.dataset("mroz"))
    >>> fit.tidy().query("op == ':='")["estimate"].round(3).item()
    0.144
    """
    require_choice("se", se, (None, "standard", "robust", "bootstrap"))
    syntax = parse_model(model)
    roles = roles_in(syntax)
    sample = load_sample(data, syntax, roles, ordered)
    thresholds = {name: count - 1 for name, count in zip(roles.observed, sample.levels, strict=True) if count}
    if (thresholds and se == "standard") or (bootstrap and se in ("standard", "robust")):
        raise LinealError(
            f"se={se!r} does not go with {'bootstrap=' if bootstrap else 'ordered variables'}. Leave se out."
        )
    rows = parameter_table(syntax, roles, thresholds)
    paths = path_model(rows, syntax, roles, thresholds)
    names = {
        number: f"{row.lhs} {row.op} {row.rhs}".strip() for number, row in zip(paths.free.tolist(), rows, strict=True)
    }
    estimator = (DiagonallyWeighted if thresholds else MaximumLikelihood)(
        paths, sample, roles.observed, [names[j] for j in range(paths.n_free)]
    )
    robust, notes, draws = bool(thresholds) or se == "robust", list(sample.notes), None
    if bootstrap or se == "bootstrap":
        total, seed = checked_replicates(bootstrap or 1000), chosen_seed(seed)
        notes.append(f"Errors and percentile intervals are from {total:,} bootstrap replicates, seed={seed}.")
        draws = without_failures(estimator.replicates(total, seed), notes)
    elif robust:
        _ = estimator.gamma
        notes.append("Standard errors are robust.")
    for doubt in _improprieties(estimator, roles.everything):
        warn(doubt)
        notes.append(doubt)
    fit = StructuralModel(syntax, roles, rows, estimator, robust, draws, notes)
    _ = fit.standardised  # A definition with an unknown label fails here.
    return fit


def _improprieties(estimator: Estimator, names: list[str]) -> list[str]:
    residual = estimator.implied.residual
    if negative := [names[j] for j in np.flatnonzero(residual.diagonal() < 0)]:
        return [
            f"The variance of {listing(negative)} is negative, so the solution is improper. The model may be wrong."
        ]
    spreads = np.sqrt(np.where(residual.diagonal() > 0, residual.diagonal(), np.inf))
    if np.linalg.eigvalsh(residual / spreads / spreads[:, None])[0] < -1e-8:
        return ["The estimated covariances are impossible, as with a correlation beyond 1. Merge factors that overlap."]
    return []

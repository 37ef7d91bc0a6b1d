"""The reference grid: contrasts that predict at chosen values of some variables, averaged over the others."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from lineal.errors import LinealError, listing, require_choice, suggestion
from lineal.formula.evaluated_rows import EvaluatedRows
from lineal.models.core.categories import Categories
from lineal.models.core.estimates import Estimates
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.observed import ObservedResponse, observed_response
from lineal.models.core.predicting import linearised_means, outcome_names
from lineal.models.core.protocol import ModelProtocol
from lineal.models.core.random_effects import RandomEffects
from lineal.models.core.scales import Scale
from lineal.models.marginal.nested_factors import Nest, find_nests
from lineal.models.marginal.outcome import Outcome
from lineal.models.marginal.tied_columns import TiedColumns
from lineal.models.marginal.variable import Variable
from lineal.numerics.arrays import Array
from lineal.prose import Text, either, join, say, series

MOST_GRID_CELLS = 50_000_000
_MOST_NAMED = 12
_TOO_LARGE = "The grid of predictors is too large to average over. Fix some factors with at=."
_CANCELLED = 1e-14  # A sum that is this share of the size of its terms is zero.
Settings: TypeAlias = Mapping[str, Array]  # For each variable, its setting on each row.
Averaging: TypeAlias = Literal["equal", "proportional"]


def crossed(values: Mapping[str, Array]) -> dict[str, Array]:
    """Return every combination of the values, with the first variable varying fastest."""
    if math.prod(map(len, values.values())) > MOST_GRID_CELLS:
        raise LinealError(f"There are too many combinations of {listing(values)}. Name fewer variables or values.")
    grids = np.meshgrid(*values.values(), indexing="ij")
    return {name: grid.ravel(order="F") for name, grid in zip(values, grids, strict=True)}


def count_rows(settings: Settings) -> int:
    """With no variable set, there is one row."""
    return len(next(iter(settings.values()), [0]))


class Grid:
    """Other numeric variables are at their means, and discrete ones averaged, unless `at` gives their values.

    A row of the grid is a contrast on the coefficients, followed by a constant, which is usually the offset. If the
    model has several outcomes, `outcome` is one more variable of the grid.

    `on_link` asks a categorical model for its link's scale. That is an ordinal model's latent variable, measured from
    the mean threshold, or each outcome's log odds against the reference. With several predictors, it is they that are
    averaged, unless the grid `averages_means`.
    """

    def __init__(
        self,
        fit: ModelProtocol,
        at: Mapping[str, Any] | None = None,
        weights: Averaging = "equal",
        *,
        on_link: bool = False,
        averages_means: bool = False,
    ) -> None:
        require_choice("weights", weights, get_args(Averaging))
        self.fit = fit
        self.weights = weights
        self.averages_means = averages_means
        self.is_latent = on_link and fit.predictors[0].has_threshold
        self.is_log_odds = on_link and not self.is_latent and fit.capability(Categories) is not None
        self.problem = fit.problem.sample
        nodes = [node for terms in self.problem.design.terms.parts for node in (*terms.predictors, *terms.offsets)]
        names = dict.fromkeys(name for node in nodes for name in node.names())
        self.variables = {name: Variable(name, fit.problem) for name in self.problem.frame.columns_behind(names)}
        self.outcome = self._outcome_variable()
        if self.outcome is not None:
            self.variables[self.outcome.name] = self.outcome
        self.given = {}
        for key, value in (at or {}).items():
            variable = self.variable(key)
            self.given[variable.name] = variable.settings_of(value)

    def _outcome_variable(self) -> Variable | None:
        if self.is_log_odds:
            return Outcome(self.fit.problem, [predictor.name for predictor in self.fit.predictors])
        if self.is_linear:
            return None
        means, _ = self.fit.mean(np.zeros((1, len(self.fit.predictors))))
        if means.shape[1] == 1:
            return None
        return Outcome(self.fit.problem, outcome_names(self.fit))

    @property
    def is_linear(self) -> bool:
        """Whether the rows give a linear predictor. Otherwise they are the mean's linear approximation."""
        return len(self.fit.predictors) == 1 or self.is_latent or self.is_log_odds

    @property
    def has_probabilities(self) -> bool:
        """Whether the rows give the probabilities of several outcomes."""
        return self.outcome is not None and not self.is_linear

    @property
    def estimates(self) -> Estimates:
        """The fit's estimates. Under separation a linear predictor is infinite, but a mean has a finite limit."""
        estimates = self.fit.estimates
        return estimates if self.is_linear or estimates.divergence is None else replace(estimates, divergence=None)

    @property
    def mean_label(self) -> str:
        """What the rows are of, once they are on the response's scale."""
        response = self.fit.problem.response_label
        if self.is_latent:
            return say("latent {}", response)
        return say("log odds") if self.is_log_odds else self.fit.predictors[0].mean_label

    @property
    def scale(self) -> Scale:
        """The way from the rows' values back to the response."""
        predictor = self.fit.predictors[0]
        if self.is_latent or self.is_log_odds:
            return Scale(name="latent" if self.is_latent else "log odds", is_link=True)
        if not self.is_linear:
            return Scale(bounds=predictor.scale.bounds)
        return predictor.scale.followed_by(predictor.transform)

    @cached_property
    def observed(self) -> ObservedResponse:
        """The response and weights of the rows that pictures show."""
        return observed_response(self.fit, self.problem)

    @cached_property
    def ties(self) -> TiedColumns:
        """The predictors that cannot change alone."""
        return TiedColumns(self.problem, [name for name, each in self.variables.items() if each is not self.outcome])

    def variable(self, key: str) -> Variable:
        """Find a variable by its plain name, or by a term that is made of it alone."""
        if key in self.variables:
            return self.variables[key]
        for node in (node for terms in self.problem.design.terms.parts for node in terms.predictors):
            sources = [name for name in node.names() if name in self.variables]
            if node.text.replace(" ", "") == str(key).replace(" ", "") and len(sources) == 1:
                return self.variables[sources[0]]
        raise LinealError(f"'{key}' is not a predictor in this model. {suggestion(str(key), self.variables)}")

    def with_outcome(self, names: Sequence[str]) -> list[str]:
        """Return some variables' names, and the outcome's last if the model has several and it is not among them."""
        if self.outcome is None or self.outcome.name in names:
            return list(names)
        return [*names, self.outcome.name]

    def typical(self, variable: Variable) -> Array:
        """Return the settings that were given, or else the mean or every level."""
        if variable.name in self.given:
            return self.given[variable.name]
        return np.array([variable.mean]) if variable.levels is None else variable.every_level

    def moderator_values(self, variable: Variable) -> Array:
        """Return the settings that were given, or else every level, or the mean and one SD either side."""
        if variable.name in self.given or variable.levels is not None:
            return self.typical(variable)
        return variable.usual_values

    def is_nested(self, first: str, second: str) -> bool:
        """Say whether either variable is nested in the other."""
        return any({first, second} <= set(nest.names) for nest in self._nests)

    def together(self, first: str, second: str) -> bool:
        """Say whether some term holds both variables."""
        return any({first, second} <= sources for sources in self._term_sources)

    @cached_property
    def _term_sources(self) -> list[set[str]]:
        parts = self.problem.design.terms.parts
        of_terms = [{name for node in term for name in node.names()} for terms in parts for term in terms.terms]
        return [*of_terms, *(set(offset.names()) for terms in parts for offset in terms.offsets)]

    def rows(self, focal: Settings) -> Array:
        """Return a row of the grid for each row of the settings."""
        if self.averages_means and not self.is_linear:
            return self._averaged_means(focal)
        by_predictor = [self._linear_rows(focal, predictor) for predictor in self.fit.predictors]
        return self._on_link(focal, by_predictor) if self.is_linear else self._linearised(focal, by_predictor)

    def _on_link(self, focal: Settings, by_predictor: list[Array]) -> Array:
        if self.is_latent:
            return np.asarray(np.mean(by_predictor, axis=0))
        if self.outcome is None or self.outcome.name not in focal:
            return by_predictor[0]
        return np.asarray(np.array(by_predictor)[focal[self.outcome.name].astype(int), np.arange(count_rows(focal))])

    def _averaged_means(self, focal: Settings) -> Array:
        """Means do not add up as predictors do, so they are averaged over every combination of the other variables."""
        others = {name: self.typical(variable) for name, variable in self.variables.items() if name not in focal}
        linked = [name for name, values in others.items() if len(values) > 1]
        cells = crossed(others)
        count = count_rows(focal)
        n_cells = count_rows(cells)
        if count * n_cells * len(self.fit.estimates.coef) * len(self.fit.predictors) > MOST_GRID_CELLS:
            raise LinealError(_TOO_LARGE)
        shares = self._shares_where_nested(focal, cells, self._shares(linked, others), linked) if linked else np.ones(1)
        settings = {name: np.repeat(values, n_cells) for name, values in focal.items()}
        settings |= {name: np.tile(values, count) for name, values in cells.items()}
        rows = self._linearised(settings, [self._linear_rows(settings, each) for each in self.fit.predictors])
        return np.asarray((rows.reshape(count, n_cells, -1) * shares[..., None]).sum(axis=1))

    def _linearised(self, focal: Settings, by_predictor: list[Array]) -> Array:
        stacked = np.stack(by_predictor, axis=1)
        means, gradients = linearised_means(self.fit, stacked[:, :, :-1], stacked[:, :, -1])
        outcomes = 0 if self.outcome is None else focal[self.outcome.name].astype(int)
        chosen = np.arange(len(means)), outcomes
        return np.column_stack([gradients[chosen], means[chosen] - gradients[chosen] @ self.fit.estimates.coef])

    def _linear_rows(self, focal: Settings, predictor: LinearPredictor, along: str | None = None) -> Array:
        """Variables that share no term add up, so each linked set of them is averaged on its own small grid."""
        others = {name: self.typical(variable) for name, variable in self.variables.items() if name not in focal}
        baseline = {name: values[:1] for name, values in others.items()}
        averages = []
        for linked in self._linked([name for name, values in others.items() if len(values) > 1]):
            cells = crossed({name: others[name] for name in linked})
            shares = self._shares_where_nested(focal, baseline | cells, self._shares(linked, others), linked)
            averages.append(self._averaged(predictor, focal, baseline | cells, shares, along))
        if len(averages) == 1:  # The baseline would cancel.
            return averages[0]
        at_baseline = self._averaged(predictor, focal, baseline, np.ones(1), along)
        return sum((averaged - at_baseline for averaged in averages), start=at_baseline)

    def slopes(self, focal: Settings, variable: Variable) -> Array:
        """Return the exact derivatives of the rows of a grid that is linear."""
        assert self.is_linear
        centre = self.given[variable.name].mean() if variable.name in self.given else variable.mean
        where = focal.get(variable.name, np.full(count_rows(focal), centre))
        focal = {**focal, variable.name: where}
        return self._on_link(focal, [self._linear_rows(focal, each, variable.name) for each in self.fit.predictors])

    def _linked(self, names: list[str]) -> list[list[str]]:
        """Divide variables into the sets that terms join."""
        sets = [{name} for name in names]
        for sources in [*self._term_sources, *(set(nest.names) for nest in self._nests)]:
            touched = [each for each in sets if each & sources]
            if touched:
                sets = [each for each in sets if each not in touched] + [set().union(*touched)]
        return [[name for name in names if name in each] for each in sets]

    def _shares(self, linked: list[str], values: Mapping[str, Array]) -> Array:
        """Return each cell's weight in the average. Settings given in `at` are weighted equally."""
        sizes = [len(values[name]) for name in linked]
        if self.weights == "equal":
            return np.full(math.prod(sizes), 1 / math.prod(sizes))
        shape = []
        codes = []
        for name, size in zip(linked, sizes, strict=True):
            levels = None if name in self.given else self.variables[name].levels
            shape.append(size if levels else 1)
            codes.append(levels.codes if levels else np.zeros(self.problem.n_rows, np.intp))
        cells = np.ravel_multi_index(codes, shape, mode="clip")
        tally = np.bincount(cells, self.observed.weights, math.prod(shape))
        shares = np.broadcast_to(tally.reshape(shape), sizes).ravel(order="F")
        return np.asarray(shares / shares.sum())

    @cached_property
    def _nests(self) -> list[Nest]:
        """A nested factor leaves cells empty, and so only a fit with aliased coefficients can have one."""
        if not self.fit.estimates.aliased.any():
            return []
        return find_nests(
            {name: each for name, each in self.variables.items() if each is not self.outcome}, self._term_sources
        )

    def exists(self, settings: Settings) -> Array:
        """Say of each row of settings whether it has every nested factor's level inside its own group."""
        exists = np.ones(count_rows(settings), bool)
        for nest in self._nests:
            if set(nest.names) <= set(settings):
                exists &= nest.shares(settings) > 0
        return exists

    def _shares_where_nested(self, focal: Settings, cells: Settings, shares: Array, linked: list[str]) -> Array:
        """Return each focal row's shares of the cells, with a nested factor averaged only within its own group."""
        settings = {**{name: values[:, None] for name, values in focal.items()}, **cells}
        for nest in self._nests:
            if nest.reuses_labels and nest.names[0] not in linked:
                continue  # Means of its levels can be compared only if each is over all of the groups.
            if not set(nest.names).isdisjoint(linked):
                within = nest.shares(settings)
                shares = shares * (within if self.weights == "equal" and nest.names[0] in linked else within > 0)
                totals = shares.sum(axis=-1, keepdims=True)
                shares = shares / np.where(totals > 0, totals, np.nan)
        return shares

    def _averaged(
        self, predictor: LinearPredictor, focal: Settings, cells: Settings, shares: Array, along: str | None
    ) -> Array:
        """Return the rows at each focal setting, or their slopes `along` a variable, averaged over the cells."""
        count = count_rows(focal)
        design = predictor.design
        n_cells = shares.shape[-1]
        n_rows = count * n_cells
        if n_rows * (len(design.columns) + 1) > MOST_GRID_CELLS:
            raise LinealError(_TOO_LARGE)
        settings = {name: np.repeat(values, n_cells) for name, values in focal.items()}
        settings |= {name: np.resize(values, n_rows) for name, values in cells.items()}
        columns = {name: self.variables[name].column_at(values) for name, values in settings.items()}
        evaluated = EvaluatedRows.of(design, columns, n_rows)

        rows = np.zeros((len(self.fit.estimates.coef) + 1, n_rows))
        block, rows[-1] = evaluated.block(design) if along is None else evaluated.slope_block(design, along)
        rows[:-1] = predictor.contrasts(block, len(rows) - 1).T
        rows[:, evaluated.lack_a_level(design)] = np.nan
        by_cell = rows.reshape(len(rows), count, n_cells)
        shares = np.broadcast_to(shares, (count, n_cells))
        averages = np.einsum("jfc,fc->fj", by_cell, shares)
        # Contrasts that sum to zero leave rounding, which would hide that a curve is a polynomial.
        sizes = np.einsum("jfc,fc->fj", np.abs(by_cell, out=by_cell), shares)
        return np.where(np.abs(averages) < _CANCELLED * sizes, 0.0, averages)

    def named(self, names: Iterable[str]) -> Text:
        """Name some variables in a title or a sentence."""
        return series([self.variables[name].named for name in names])

    def subject(self, label: str, names: Iterable[str]) -> Text:
        """Say, for a title, what is predicted and by which variables."""
        others = [name for name in names if self.variables[name] is not self.outcome]
        subject = say("{}", label)
        if self.outcome is not None:
            subject = say("{} of {}", say("probabilities") if self.has_probabilities else label, self.outcome.named)
        return say("{} by {}", subject, self.named(others)) if others else subject

    def notes(self, focal: Sequence[str], only_with: str | None = None) -> list[str]:
        """Say what became of the other variables, or only of those that interact with the variable `only_with`."""
        fixed = []
        averaged = []
        for name, variable in self.variables.items():
            if name in focal or variable is self.outcome or (only_with and not self.together(name, only_with)):
                continue
            settings = self.typical(variable)
            if len(settings) == 1:
                fixed.append(say("{} = {}", variable.named, variable.in_words(settings)[0]))
            else:
                averaged.append(variable.named)
        notes: list[str] = []
        if fixed:
            more = ", …" if len(fixed) > _MOST_NAMED else ""
            notes.append(
                say("{} at {}{}.", either("Held", "Other predictors are held"), join(", ", fixed[:_MOST_NAMED]), more)
            )
        if averaged:
            opening = either("Averaged", "Estimates are averaged")
            source = " from a sample" if self.problem.is_part and self.weights == "proportional" else ""
            notes.append(say("{} over {}, with {} weights{}.", opening, series(averaged), self.weights, source))
        for nest in self._nests:
            inner, *outer = (variable.named for variable in nest.variables)
            notes.append(say("{} is nested in {}.", inner, series(outer)))
        scale = self.fit.predictors[0].scale
        has_link = scale.is_link and bool(scale.name) and not self.is_latent
        if has_link and self.fit.capability(RandomEffects) is not None:
            notes.append("The random effects are set to zero, so these are the figures of a typical group.")
        return notes

"""One chain of equations, which ends in one completed copy of the data."""

from typing import NamedTuple

import numpy as np

from lineal.analysis.imputation.compatible import Outcome, choice_in_clusters, log_likelihoods
from lineal.analysis.imputation.plan import Plan
from lineal.analysis.imputation.variables import Variable
from lineal.numerics.arrays import Array
from lineal.numerics.imputation.conditional import Completed, Conditional, Equation, draw_conditional
from lineal.numerics.imputation.matching import local_residual_draws, matched_donors, weighted_choice

_FEWEST_CANDIDATES = 15
_MOST_CANDIDATES = 150
_CANDIDATES_AT_UNIT_SD = 8


class Run(NamedTuple):
    """The codes that a chain left in each variable's gaps, and those values' mean and SD after each iteration."""

    imputed: dict[str, Array]
    trace: dict[str, Array]


class Chain:
    """The state of a chain: every variable's codes, the matrix that they make, and each equation's last draw."""

    def __init__(self, plan: Plan, generator: np.random.Generator) -> None:
        self.plan = plan
        self.generator = generator
        self.codes = {name: variable.codes.copy() for name, variable in plan.variables.items()}
        self._last: dict[str | int, Conditional] = {}
        matrix = np.zeros((plan.width, plan.n_rows))
        matrix[0] = 1
        for name, variable in plan.variables.items():  # A gap is not used until its variable has been visited.
            matrix[plan.places[name]] = variable.coding.take(variable.codes, axis=1)
            if plan.clusters is not None and name in plan.means:
                matrix[plan.means[name]] = plan.clusters.means(matrix[plan.places[name]])
        self.completed = Completed(matrix, plan.clusters)

    def run(self, iterations: int) -> Run:
        """Fill the gaps for a start, and then visit every variable so many times."""
        plan = self.plan
        for name, equation in plan.starts.items():
            self._set(plan.variables[name], self._plain_codes(plan.variables[name], equation))
        self._last.clear()
        if plan.model is not None:
            self._update_terms(np.arange(plan.n_rows))

        trace = {variable.name: np.empty((iterations, 2)) for variable in plan.order}
        for iteration in range(iterations):
            outcomes = self._draw_outcomes()
            mediators = self._draw_mediators()
            for variable in plan.order:
                if plan.is_covariate(variable):
                    later = [mediators[name] for name in plan.mediators_after(variable)]
                    self._set(variable, self._covariate_codes(variable, [*outcomes, *later]))
                    self._update_terms(variable.missing)
                else:
                    self._set(variable, self._plain_codes(variable, plan.equations[variable.name]))
                values = variable.scores[self.codes[variable.name][variable.missing]]
                trace[variable.name][iteration] = _mean_and_sd(values)
        return Run({variable.name: self.codes[variable.name][variable.missing] for variable in plan.order}, trace)

    def _set(self, variable: Variable, codes: Array) -> None:
        """Put codes in a variable's gaps."""
        place = self.plan.places[variable.name]
        matrix = self.completed.matrix
        self.codes[variable.name][variable.missing] = codes
        for column, coding in zip(matrix[place], variable.coding, strict=True):
            column[variable.missing] = coding[codes]
        self.completed.refresh(place)
        if self.plan.clusters is not None and variable.name in self.plan.means:
            matrix[self.plan.means[variable.name]] = self.plan.clusters.means(matrix[place])
            self.completed.refresh(self.plan.means[variable.name])

    def _update_terms(self, rows: Array) -> None:
        model = self.plan.model
        assert model is not None
        terms = model.terms({name: self.codes[name][rows] for name in model.covariates}, rows)
        self.completed.matrix[self.plan.terms, rows] = np.nan_to_num(terms)
        self.completed.refresh(self.plan.terms)

    def _draw(self, key: str | int, completed: Completed, equation: Equation, codes: Array) -> Conditional:
        self._last[key] = draw_conditional(completed, equation, codes, self._last.get(key), self.generator)
        return self._last[key]

    def _draw_outcomes(self) -> list[Outcome]:
        """Draw the parameters of the analysis model, if some covariate needs them."""
        plan = self.plan
        if plan.model is None or not any(map(plan.is_covariate, plan.order)):
            return []
        if len(plan.model.outcomes) > 1:
            self.completed.matrix[plan.responses] = plan.model.response_columns(self.codes, np.arange(plan.n_rows))
            self.completed.refresh(plan.responses)
        codes = self.codes[plan.model.outcomes[0]]
        return [
            Outcome(equation, self._draw(place, self.completed, equation, codes), codes)
            for place, equation in enumerate(plan.outcomes)
        ]

    def _draw_mediators(self) -> dict[str, Outcome]:
        """Draw the parameters of each mediator's model. Its imputed values count, as the response depends on them."""
        outcomes = {}
        for name, equation in self.plan.mediators.items():
            codes = self.codes[name]
            outcomes[name] = Outcome(equation, self._draw(name, self.completed, equation, codes), codes)
        return outcomes

    def _at_level(self, variable: Variable) -> tuple[Completed, Array, Array]:
        """Return the matrix, a variable's codes and its gaps, with a row for each cluster if it is of that level."""
        codes = self.codes[variable.name]
        if self.plan.clusters is None or not variable.is_cluster_level:
            return self.completed, codes, variable.missing
        firsts = self.plan.clusters.firsts
        gaps = np.flatnonzero(variable.codes[firsts] < 0)
        return Completed(self.completed.matrix.take(firsts, axis=1)), codes[firsts], gaps

    def _by_row(self, variable: Variable, gaps: Array, drawn: Array) -> Array:
        """Give each row with a gap its cluster's codes, if they were drawn by cluster."""
        if self.plan.clusters is None or not variable.is_cluster_level:
            return drawn
        return drawn[..., gaps.searchsorted(self.plan.clusters.codes[variable.missing])]

    def _plain_codes(self, variable: Variable, equation: Equation) -> Array:
        """Draw a variable's missing values from its equation."""
        completed, codes, gaps = self._at_level(variable)
        conditional = self._draw(variable.name, completed, equation, codes)
        etas = conditional.drawn.of(completed).take(gaps, axis=1)
        if conditional.categories is not None:
            drawn = weighted_choice(conditional.categories.log_probabilities(etas), self.generator)
        elif self.plan.is_sole_outcome(variable):
            drawn = self._residual_draws(variable, equation, conditional, completed, codes, etas[0], 1)[0]
        else:
            donors = conditional.reference.of(completed)[0][equation.fitted]
            drawn = codes[equation.fitted[matched_donors(donors, etas[0], self.generator)[0]]]
        return self._by_row(variable, gaps, drawn)

    def _residual_draws(
        self,
        variable: Variable,
        equation: Equation,
        conditional: Conditional,
        completed: Completed,
        codes: Array,
        means: Array,
        draws: int,
    ) -> Array:
        donors = conditional.reference.of(completed)[0][equation.fitted]
        return local_residual_draws(variable.coding[0], codes[equation.fitted], donors, means, self.generator, draws)

    def _covariate_codes(self, variable: Variable, outcomes: list[Outcome]) -> Array:
        """Draw a covariate's missing values from its equation times the analysis model's likelihood.

        Every category is a candidate. A number's candidates are drawn from its equation, and are joined by its
        present value, which makes the choice among them an exact step of a Markov chain.
        """
        equation = self.plan.equations[variable.name]
        completed, codes, gaps = self._at_level(variable)
        conditional = self._draw(variable.name, completed, equation, codes)
        etas = conditional.drawn.of(completed).take(gaps, axis=1)
        if conditional.categories is not None:
            log_weights = conditional.categories.log_probabilities(etas)
            candidates = np.broadcast_to(np.arange(len(log_weights))[:, None], log_weights.shape)
        else:
            count = _candidate_count(outcomes)
            proposed = self._residual_draws(variable, equation, conditional, completed, codes, etas[0], count)
            candidates = np.vstack([codes[gaps], proposed])
            log_weights = np.zeros(candidates.shape)
        by_row = self._by_row(variable, gaps, candidates)
        log_weights += log_likelihoods(self.plan, self.completed, self.codes, variable, by_row, outcomes)
        if variable.name in self.plan.means:
            chosen = choice_in_clusters(self.plan, codes, variable, candidates, log_weights, outcomes, self.generator)
        else:
            chosen = weighted_choice(log_weights, self.generator)
        return self._by_row(variable, gaps, candidates[chosen, np.arange(len(gaps))])


def _candidate_count(outcomes: list[Outcome]) -> int:
    """The better a linear model fits, the fewer candidates agree with the response, and the more are needed."""
    variances = [each.conditional.variances[0].residual for each in outcomes if each.conditional.categories is None]
    count = _CANDIDATES_AT_UNIT_SD / np.sqrt(min(variances, default=1))
    return int(np.clip(count, _FEWEST_CANDIDATES, _MOST_CANDIDATES))


def _mean_and_sd(values: Array) -> tuple[float, float]:
    """NumPy's own functions take longer to check their arguments than to add up a variable's gaps."""
    mean = np.add.reduce(values) / len(values)
    deviations = values - mean
    size = np.abs(deviations).max() or 1.0
    deviations /= size
    return mean, size * np.sqrt(np.dot(deviations, deviations) / max(len(values) - 1, 1))

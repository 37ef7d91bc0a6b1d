"""The plan that all the chains of an imputation share: the columns of the completed matrix, and its equations."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from lineal.analysis.imputation.analysis_model import AnalysisModel, Completion, first_guesses, on_response_scale
from lineal.analysis.imputation.variables import Variable
from lineal.errors import LinealError
from lineal.numerics.arrays import Array
from lineal.numerics.imputation.conditional import Clusters, Equation

_CLUSTERS_PER_COLUMN = 2
_WHOLE_ROWS_PER_COLUMN = 10


class Plan:
    """The layout of the completed matrix, and the equation of each variable that has gaps.

    Attributes:
        variables: The variables by name, with the response as the analysis models it.
        clusters: The groups of rows, if there are any.
        model: The analysis model, unless plain chained equations are already compatible with it.
        places: Each variable's columns.
        means: The columns of each variable's cluster means. A cluster-level variable needs none.
        terms: The columns of the model's terms, followed by those of its random slopes.
        responses: The columns of a response that is computed from several variables.
        order: The variables that have gaps, in the order in which they are visited.
        starts: Their equations for the first visit, whose predictors are those that have values by then.
        equations: Their equations for later visits. That of a covariate in the model leaves the response out.
        outcomes: The model's equations, one for each column of the response.
        mediators: The equation of each covariate that is the response of an earlier formula, in causal order.
    """

    def __init__(self, completion: Completion, clusters: Clusters | None, model: AnalysisModel | None) -> None:
        self.variables = dict(completion.variables)
        self.clusters = clusters
        self.n_rows = len(next(iter(self.variables.values())).codes)
        self._important = [*model.outcomes, *model.covariates] if model else []
        self.model = model if model and model.outcomes and not model.is_linear else None
        if self.model and len(self.model.outcomes) == 1:
            self.variables[self.model.outcomes[0]] = on_response_scale(self.model)
        mediators = self.model.mediators if self.model else []
        for name in mediators:
            if len(self.variables[name].examples) == 2:
                self.variables[name] = replace(self.variables[name], method="logistic")
        self._lay_out()

        incomplete = [variable for variable in self.variables.values() if len(variable.missing)]
        first_visits = sorted(incomplete, key=lambda variable: len(variable.missing))
        known = [name for name, variable in self.variables.items() if not len(variable.missing)]
        is_whole = np.ones(self.n_rows, bool)
        self.starts = {}
        for variable in first_visits:
            is_whole &= variable.codes >= 0
            self.starts[variable.name] = _on_whole_rows(self._equation(variable, known), variable, is_whole)
            known.append(variable.name)
        self.order = sorted(first_visits, key=self._stage)
        self.equations = {variable.name: self._later_equation(variable) for variable in self.order}
        self.outcomes = self._outcome_equations(self.model) if self.model else []
        self.mediators = {name: self._later_equation(self.variables[name]) for name in mediators}

    def _lay_out(self) -> None:
        self.width = 1
        self.places = {name: self._reserve(len(variable.coding)) for name, variable in self.variables.items()}
        self.means = {}
        for name, variable in self.variables.items():
            if self.clusters is not None and not variable.is_cluster_level:
                self.means[name] = self._reserve(len(variable.coding))
        self.terms = self._reserve(len(self.model.centres) if self.model else 0)
        n_responses = 0
        if self.model and len(self.model.outcomes) > 1:
            n_responses = len(self.model.response_columns(first_guesses(self.variables), np.arange(self.n_rows)))
        self.responses = self._reserve(n_responses)

    def _reserve(self, count: int) -> slice:
        self.width += count
        return slice(self.width - count, self.width)

    def _stage(self, variable: Variable) -> int:
        """Covariates come first, and the response next, as they were drawn without it where it is missing."""
        if self.model is None or variable.name in self.model.covariates:
            return 0
        return 1 if variable.name in self.model.outcomes else 2

    def is_covariate(self, variable: Variable) -> bool:
        return self.model is not None and variable.name in self.model.covariates

    def is_sole_outcome(self, variable: Variable) -> bool:
        return self.model is not None and self.model.outcomes == [variable.name]

    def mediators_after(self, variable: Variable) -> Sequence[str]:
        """Return the mediators whose equations have a covariate among their predictors."""
        mediators = self.model.mediators if self.model else []
        return mediators[mediators.index(variable.name) + 1 :] if variable.name in mediators else mediators

    def _later_equation(self, variable: Variable) -> Equation:
        if self.model is None:
            return self._equation(variable, self.variables)
        if self.is_covariate(variable):
            # Which rows are observed may depend on the response, so a model without it must be fitted to them all.
            later = self.mediators_after(variable)
            equation = self._equation(variable, self._besides([*self.model.outcomes, *later]))
            if variable.name in self.model.mediators:
                equation = _with_forced(equation, self.terms.start + self.model.terms_without([variable.name, *later]))
            everything = np.arange(len(equation.fitted) + len(equation.others))
            return replace(equation, fitted=everything, others=everything[:0])
        return self._with_terms(self._equation(variable, self.variables), variable)

    def _outcome_equations(self, model: AnalysisModel) -> list[Equation]:
        """The other variables are in the model too, as the analysis does not say that they are unrelated to it."""
        first = self.variables[model.outcomes[0]]
        if any(self.variables[name].is_cluster_level for name in model.outcomes):
            raise LinealError(
                f"The response '{model.response.label}' is constant within clusters. Make the data one row for each "
                "cluster, and impute that, or leave formula= out."
            )
        equation = self._with_terms(self._equation(first, self._besides(model.outcomes)), first)
        if len(model.outcomes) == 1:
            return [equation]
        columns = positions([self.responses])
        rows = np.arange(self.n_rows)
        return [
            replace(
                equation,
                method="pmm",
                targets=columns[place : place + 1],
                candidates=np.concatenate([equation.candidates, columns[:place]]),
                fitted=rows,
                others=rows[:0],
            )
            for place in range(len(columns))
        ]

    def _besides(self, names: Collection[str]) -> list[str]:
        return [name for name in self.variables if name not in names]

    def _with_terms(self, equation: Equation, variable: Variable) -> Equation:
        """Add the model's terms to an equation, and for the response its random slopes too."""
        assert self.model is not None
        if variable.is_cluster_level:
            return equation
        terms, slopes = np.split(positions([self.terms]), [self.model.n_terms])
        equation = _with_forced(equation, terms)
        return replace(equation, slopes=np.append(0, slopes)) if variable.name in self.model.outcomes else equation

    def _equation(self, variable: Variable, predictors: Iterable[str]) -> Equation:
        """Regress a variable on some others, of which those in the formula come first, and on their cluster means."""
        names = [name for name in predictors if name != variable.name]
        important = [name for name in names if name in self._important]
        others = [name for name in names if name not in self._important]
        is_observed = variable.codes >= 0
        if self.clusters is not None and variable.is_cluster_level:
            places = self.places | self.means
            is_observed = is_observed[self.clusters.firsts]
            means = []
        else:
            places = self.places
            means = self._affordable_means(important, others)
        forced = positions([slice(0, 1), *(places[name] for name in important)])
        candidates = np.concatenate([forced, positions([*(places[name] for name in others), *means])])
        targets = positions([self.places[variable.name]])
        fitted = np.flatnonzero(is_observed)
        return Equation(variable.method, targets, candidates, len(forced), fitted, np.flatnonzero(~is_observed))

    def _affordable_means(self, important: Sequence[str], others: Sequence[str]) -> list[slice]:
        """Return the cluster means of as many variables as the number of clusters can bear."""
        if self.clusters is None:
            return []
        at_cluster_level = [self.places[name] for name in (*important, *others) if name not in self.means]
        room = len(self.clusters.firsts) / _CLUSTERS_PER_COLUMN - len(positions(at_cluster_level))
        for names in ([*important, *others], important):
            means = [self.means[name] for name in names if name in self.means]
            if len(positions(means)) <= room:
                return means
        return []


def _with_forced(equation: Equation, columns: Array) -> Equation:
    """Add predictors that are kept however many others there are."""
    candidates = np.insert(equation.candidates, 1, columns)
    return replace(equation, candidates=candidates, forced=equation.forced + len(columns))


def _on_whole_rows(equation: Equation, variable: Variable, is_whole: Array) -> Equation:
    """Fit a first equation to the rows in which its predictors were observed too, if there are enough.

    Their first guesses took no account of this variable, and would start the chain with the relation far too weak.
    """
    rows = np.flatnonzero(is_whole)
    if variable.is_cluster_level or len(rows) < _WHOLE_ROWS_PER_COLUMN * len(equation.candidates) * len(
        equation.targets
    ):
        return equation
    if variable.method != "pmm" and not np.bincount(variable.codes[rows], minlength=len(variable.examples)).all():
        return equation
    return replace(equation, fitted=rows, others=np.flatnonzero(~is_whole))


def positions(places: Iterable[slice]) -> Array:
    """Return the columns that some slices cover."""
    return np.array([column for place in places for column in range(place.start, place.stop)], np.intp)

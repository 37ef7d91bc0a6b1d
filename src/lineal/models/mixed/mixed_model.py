"""What linear and generalised linear mixed models have in common."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal, Self, TypeAlias, get_args

import numpy as np
import pandas as pd
from scipy import special

from lineal.data.inputs import Data
from lineal.display import numbers
from lineal.display.blocks import Block
from lineal.display.tidy import tidy_frame
from lineal.errors import LinealError, require_choice, require_proportion
from lineal.formula.labels import named_expression
from lineal.models.core.anova_table import Anova
from lineal.models.core.capabilities import OwnComparison, RefitByML, RescaledRefit, UsualTestType
from lineal.models.core.estimates import Estimates
from lineal.models.core.fit import Fit
from lineal.models.core.likelihood_model import LikelihoodModel
from lineal.models.core.model import Model
from lineal.models.core.observed import observed_response
from lineal.models.core.predicting import LinearPrediction, interval_level, table_of_rows
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.random_effects import GroupedResiduals, RandomEffects
from lineal.models.core.simulation import Simulation
from lineal.models.core.units import Units
from lineal.models.linear.normal_model import NewVariance
from lineal.models.mixed.comparison import Candidate, compare_likelihoods, reduction_table, reductions
from lineal.models.mixed.fitted_effects import Component, FittedEffects
from lineal.models.mixed.group_prediction import GroupPrediction, NewGroupVariance
from lineal.models.mixed.parametric_bootstrap import percentile_limits
from lineal.models.mixed.random_part import with_slopes_of
from lineal.models.mixed.random_summary import RandomSummary
from lineal.models.mixed.singular import singular_note
from lineal.models.mixed.variance_parts import VarianceParts
from lineal.models.mixed.variance_tables import variance_tables
from lineal.models.mixed.working_model import ConditionalModel, ConditionalRows
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.resampling import chosen_seed
from lineal.numerics.mixed.profile import Likelihood, Profiler
from lineal.numerics.runtime.parallel import one_blas_thread
from lineal.options import chosen, refuse_unused
from lineal.prose import say, series

if TYPE_CHECKING:
    from matplotlib.figure import Figure

IntervalMethod: TypeAlias = Literal["profile", "bootstrap"]
_RESIDUAL = "Residual"
_USUAL_REPLICATES = 1_000


@dataclass(frozen=True, eq=False, repr=False)
class MixedModel(LikelihoodModel):
    """A model with random effects. Its `estimates` and `predictors` are those of the fixed part."""

    _effects: FittedEffects

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """The number of parameters in the likelihood."""

    @property
    @abstractmethod
    def _residual_variance(self) -> float:
        """The variance of an average row about its group's linear predictor."""

    @property
    @abstractmethod
    def _conditional_rows(self) -> ConditionalRows:
        """Each row's distribution given the random effects."""

    @abstractmethod
    def _draw(self, eta: Array, generator: np.random.Generator) -> Array:
        """Draw a response for each fitted row, given its linear predictor."""

    @abstractmethod
    def _studies(
        self, problem: LoadedProblem, eta: Array, generator: np.random.Generator, count: int
    ) -> Iterator[Estimates | None]:
        """Yield the estimates from new responses of new groups, as `Simulation` describes."""

    @abstractmethod
    def _refit_to(self, response: Array) -> Self:
        """Fit the same model to another response on the fitted rows."""

    @abstractmethod
    def _profile_likelihood(self) -> Likelihood:
        """Return the deviance by ML as a function of the roots and of all other parameters that are not profiled."""

    @abstractmethod
    def _log_lik_without_effects(self) -> float:
        """Return the log-likelihood, by the fit's own method, of the model with no random term."""

    @property
    def _residual_sd(self) -> float | None:
        """The residual SD, if it is one of the variance components."""
        return None

    def _residual_limits(self, profiler: Profiler) -> tuple[float, float]:
        """Return the profile interval of the residual SD, if there is one."""
        return np.nan, np.nan

    @property
    def _by_ml(self) -> Self:
        """The fit whose likelihood can be compared with one of other fixed effects."""
        return self

    @property
    def _likelihood_name(self) -> str:
        return "ML"

    def _is_comparable(self, other: Fit) -> bool:
        """Say whether another fit's likelihood is of the same kind as this one's by ML."""
        return other.title == self.title

    @property
    def units(self) -> Units:
        return self._effects.part.units

    @cached_property
    def n_groups(self) -> dict[str, int]:
        """The number of groups in each grouping."""
        counts = self._effects.factor.products.groups_with_weight()
        return {design.name: count for design, count in zip(self._effects.part.designs, counts, strict=True)}

    @property
    def is_singular(self) -> bool:
        """Whether a variance is zero, or some effects are perfectly correlated."""
        return self._effects.is_singular

    @property
    def variances(self) -> pd.DataFrame:
        """The variance and SD of each random effect, and of the residual if the model has one."""
        effects = self._effects
        rows = [(*effects.names(each)[:2], effects.value(each)) for each in effects.components if each.is_sd]
        if self._residual_sd is not None:
            rows.append((_RESIDUAL, "", self._residual_sd))
        groups, terms, sds = map(list, zip(*rows, strict=True))
        return tidy_frame({"group": groups, "term": terms, "variance": np.square(sds), "sd": np.array(sds)})

    @property
    def correlations(self) -> pd.DataFrame:
        """The correlation of each pair of random effects that may have one. It is NaN if either does not vary."""
        effects = self._effects
        pairs = [component for component in effects.components if not component.is_sd]
        return tidy_frame({**self._named(pairs), "correlation": np.array([effects.value(pair) for pair in pairs])})

    def _named(self, components: Sequence[Component]) -> dict[str, list[str]]:
        names = [self._effects.names(component) for component in components]
        return {
            "group": [group for group, _, _ in names],
            "term": [first for _, first, _ in names],
            "other_term": ["" if first == second else second for _, first, second in names],
        }

    @property
    def random_effects(self) -> pd.DataFrame:
        """Each group's predicted effects, with their SDs given the data and the estimates, as in lme4's ranef."""
        return tidy_frame(self._effects.mode_columns())

    @property
    def notes(self) -> list[str]:
        labels = self.problem.frame.labels
        counts = [say("{} ({} groups)", named_expression(name, labels), count) for name, count in self.n_groups.items()]
        groups = say("Observations are grouped by {}.", series(counts))
        return [*super().notes, groups, *singular_note(self._effects, self.problem)]

    @cached_property
    def _variance_parts(self) -> VarianceParts:
        return VarianceParts.of(self.problem, self.predictors[0], self.estimates.coef, self._effects)

    def _variance_shares(self) -> dict[str, float]:
        """Return the marginal and conditional R², and the ICC given the fixed effects."""
        parts = self._variance_parts
        unexplained = parts.random + self._residual_variance
        total = parts.fixed + unexplained
        return {
            "r2_marginal": parts.fixed / total,
            "r2_conditional": (parts.fixed + parts.random) / total,
            "icc": parts.random / unexplained,
        }

    def _shares_line(self) -> str:
        shown = {key: numbers.number(value, 4) for key, value in self._variance_shares().items()}
        return f"Marginal R²: {shown['r2_marginal']}, conditional R²: {shown['r2_conditional']}, ICC: {shown['icc']}"

    def predict(
        self,
        new: Data = None,
        *,
        random: bool = True,
        interval: Literal["confidence"] | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Predict the mean of each row of `new`, or of the fitted rows, with a "confidence" interval if asked.

        The mean is that of the row's own groups. With `random=False`, or in a new group, the random effects are zero.
        """
        require_choice("interval", interval, (None, "confidence"))
        return self._predicted(new, random, interval_level(interval, level))

    def _predicted(
        self, new: Data, random: bool, level: float | None, new_variance: NewVariance | None = None
    ) -> pd.DataFrame:
        require_choice("random", random, (True, False))
        (predictor,) = self.predictors
        if new_variance is not None and not random:
            new_variance = NewGroupVariance(self._effects.part.designs, self._effects.roots, new_variance)
        fixed = LinearPrediction(self.estimates, predictor, level, predictor.scale.is_link and not random, new_variance)
        table: pd.DataFrame = table_of_rows(
            self.problem, new, GroupPrediction(fixed, self._effects) if random else fixed
        )
        return table

    @cached_property
    def _fixed_eta(self) -> Array:
        """Xβ and the offset, on the fitted rows."""
        problem = self.problem.loaded()
        return self.predictors[0].values(problem.matrix, problem.used_offset, self.estimates.coef)

    def _fitted_and_residuals(self) -> tuple[Array, Array]:
        """The fitted values include the random effects."""
        eta = self._fixed_eta + self._effects.part.structure.times(self._effects.modes)
        scale = self.predictors[0].scale
        fitted = scale.inverse(eta) if scale.is_link else eta
        response = observed_response(self, self.problem.loaded()).values
        assert response is not None
        return fitted, response - fitted

    def simulate(self, n: int = 1, *, new_groups: bool = True, seed: int | None = None) -> pd.DataFrame:
        """Draw `n` responses for the fitted rows, one to a column. Only `new_groups` get new effects."""
        if not isinstance(n, int | np.integer) or n < 1:
            raise LinealError(f"n is the number of responses to draw, a whole number from 1, and not {n!r}.")
        index = self.problem.loaded("Simulation").model.index
        generator = np.random.default_rng(seed)
        return pd.DataFrame(
            {f"sim_{j + 1}": self._simulated(generator, new_groups=new_groups) for j in range(n)}, index
        )

    def _simulated(self, generator: np.random.Generator, *, new_groups: bool = True) -> Array:
        effects = self._effects
        random = effects.drawn(generator) if new_groups else effects.part.structure.times(effects.modes)
        return self._draw(self._fixed_eta + random, generator)

    def variance_intervals(
        self, *, method: IntervalMethod = "profile", level: float = 0.95, n: int | None = None, seed: int | None = None
    ) -> pd.DataFrame:
        """Return each SD, and each correlation with an `other_term`, with a confidence interval.

        "profile" inverts the likelihood-ratio test by ML, as lme4 does even for a fit by REML. "bootstrap" gives the
        percentiles of `n` refits, by default 1,000, to responses that are drawn from the fit.
        """
        method = chosen("method", method, get_args(IntervalMethod))
        require_proportion("level", level)
        if method == "profile":
            refuse_unused("a profile draws nothing", n=n is not None, seed=seed is not None)
            limits = self._profile_limits(level)
        else:
            n_rows = self.problem.loaded("The bootstrap").n_rows
            count = _USUAL_REPLICATES if n is None else n
            size = len(self._component_values())
            limits = percentile_limits(self._replicate, size, n_rows, level, count, chosen_seed(seed))
        names = self._named(self._effects.components)
        if self._residual_sd is not None:
            for column, name in zip(names.values(), (_RESIDUAL, "", ""), strict=True):
                column.append(name)
        return tidy_frame(
            {**names, "estimate": self._component_values(), "conf_low": limits[0], "conf_high": limits[1]}
        )

    def _component_values(self) -> Array:
        values = [self._effects.value(component) for component in self._effects.components]
        return np.array(values if self._residual_sd is None else [*values, self._residual_sd])

    def _profile_limits(self, level: float) -> Array:
        structure = self._effects.part.structure
        with one_blas_thread:
            profiler = Profiler(self._profile_likelihood(), structure, float(special.chdtri(1, 1 - level)))
            limits = [
                profiler.sd(each.grouping, each.first) if each.is_sd else profiler.correlation(*each)
                for each in self._effects.components
            ]
            if self._residual_sd is not None:
                limits.append(self._residual_limits(profiler))
        return np.array(limits).T

    def _replicate(self, generator: np.random.Generator) -> Array | None:
        refit = self._refit_to(self._simulated(generator))
        return refit._component_values() if refit.estimates.converged else None

    def random_tests(self) -> Anova:
        """Test each random effect by the likelihood ratio of the model without it, as lmerTest's ranova does."""
        problem = self.problem
        has_factors = [bool(design.codings) for design in problem.design.random]
        rows = [("(Whole model)", self.n_parameters, self.log_lik)]
        for name, left in reductions(problem.terms, has_factors, problem.frame.labels):
            if any(left):
                reduced = self.refit(problem.updated(problem.terms.written(random=left), rows_of=[problem]))
                rows.append((name, reduced.n_parameters, reduced.log_lik))
            else:
                count = self.n_parameters - self._effects.part.structure.n_parameters
                rows.append((name, count, self._log_lik_without_effects()))
        return reduction_table(self, rows, self._likelihood_name)

    def _offer(self, kind: object) -> object:
        if kind is OwnComparison:
            return OwnComparison(self._compare)
        if kind is Simulation:
            return Simulation(self._studies, self._effects.part.extensible_units())
        if kind is UsualTestType:
            return UsualTestType(3)
        if kind is RefitByML and self._likelihood_name != "ML":
            return RefitByML(lambda: self._by_ml)
        if kind is RandomEffects:
            return self._random_summary
        if kind is RescaledRefit:
            return RescaledRefit(self._refit_with_these_slopes)
        return super()._offer(kind)

    def _refit_with_these_slopes(self, problem: Problem) -> Self:
        return self.refit(with_slopes_of(self.problem.loaded(), problem.loaded()))

    @cached_property
    def _random_summary(self) -> RandomSummary:
        parts = self._effects, self.n_groups, self._residual_sd
        return RandomSummary(self.problem, *parts, self._random_blocks, self._working_residuals)

    def _working_residuals(self) -> GroupedResiduals:
        return self._residuals

    @cached_property
    def _residuals(self) -> GroupedResiduals:
        problem = self.problem.loaded("Plotting residuals")
        return ConditionalModel.of(problem, self._conditional_rows, self._effects, self._fixed_eta).on(problem)

    def plot(
        self,
        which: str | int | Sequence[str | int] | None = None,
        *,
        x: str | Sequence[str] | None = None,
        by: str | None = None,
    ) -> "Figure":
        """Draw the "caterpillar" plot of the random effects, or the "groups" with each one's line over its data.

        `by` names the grouping, and `x` the variable that the lines run along. The other plots are those of `lm`,
        of the residuals about each group's own fit.
        """
        from lineal.models.core.fit_plots import caterpillar_plot
        from lineal.models.mixed.plots import group_lines, grouping_position

        if which not in ("caterpillar", "groups"):
            return super().plot(which, x=x, by=by)
        groupings = self._random_summary.groupings
        position = 0 if by is None else grouping_position(groupings, by)
        if which == "caterpillar":
            refuse_unused("a caterpillar plot shows every effect", x=x is not None)
            return caterpillar_plot(groupings if by is None else [groupings[position]])
        if x is not None and not isinstance(x, str):
            raise LinealError("The groups' lines run along one variable. Give x= its name.")
        return group_lines(self, self._random_summary, position, x, partial(self._means_in_groups, position))

    def _means_in_groups(self, position: int, new: pd.DataFrame, has_own_effects: bool) -> Array:
        """Predict with the effects of one grouping and of those that hold it, but of no others."""
        groupings = self._effects.part.structure.groupings
        is_kept = [groupings[position].is_nested_in(each) for each in groupings]
        fit = replace(self, _effects=self._effects.only(is_kept))
        return self._line_heights(fit.predict(new, random=has_own_effects))

    def _line_heights(self, predictions: pd.DataFrame) -> Array:
        return predictions["estimate"].to_numpy()

    def _compare(self, fits: Sequence[Fit]) -> Anova:
        candidates = []
        notes = []
        for fit in fits:
            if not isinstance(fit, Model) or not self._is_comparable(fit):
                raise LinealError(
                    f"A {self.title} and this {fit.title} have likelihoods of different kinds. Fit the models alike."
                )
            if not isinstance(fit, MixedModel):
                candidates.append(Candidate(fit, None))
                continue
            candidates.append(Candidate(fit._by_ml, fit._effects.part))
            if fit._by_ml is not fit:
                notes = ["Fits by REML were refitted by ML."]
        return compare_likelihoods(candidates, notes)

    def _random_blocks(self) -> list[Block]:
        return variance_tables(self.problem, self._effects, self.variances, self.correlations)

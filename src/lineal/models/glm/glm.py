"""Generalised linear models."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from lineal.data.inputs import Data
from lineal.data.streams.source import needs_memory
from lineal.display import apa, numbers
from lineal.display.blocks import Block, Heading, Paragraph
from lineal.errors import LinealError, require_choice, require_proportion, warn
from lineal.formula.contrasts import Contrasts
from lineal.models.core.covariance import checked_kind
from lineal.models.core.problem import Problem, pose
from lineal.models.core.regression import Regression, new_frame
from lineal.models.core.scales import Scale, link_scale
from lineal.models.glm.fitting import (
    MOST_THETA,
    fit_independent,
    likelihood_of,
    reached,
    separation_message,
    supports_firth,
    with_best_theta,
)
from lineal.models.glm.profile import profile_limits
from lineal.models.glm.response import Response, family_and_link, response_for
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value, t_critical
from lineal.numerics.glm.families import Family, NegativeBinomial, Poisson
from lineal.numerics.glm.irls import Likelihood, Outcome
from lineal.numerics.glm.links import Link
from lineal.numerics.linalg.least_squares import solve


def glm(
    formula: str,
    data: Data,
    *,
    family: str = "gaussian",
    link: str | None = None,
    weights: Any = None,
    offset: Any = None,
    contrasts: Contrasts = None,
    vcov: str | None = None,
    cluster: Any = None,
    method: str = "ml",
    theta: float | None = None,
) -> "GeneralisedModel":
    """Fit a generalised linear model. The options that it shares with `lm` mean the same.

    `family` is "binomial", "poisson", "negative_binomial", "gamma", "gaussian", "quasibinomial" or "quasipoisson".
    A binomial response is 0/1, boolean, two levels (the second is the event), cbind(successes, failures), or shares
    with the trials as weights. `method="firth"` penalises the likelihood, which mends separation. A negative
    binomial's `theta` is estimated unless it is given.

    >>> fit = li.glm("low ~ smoke + lwt", li.dataset("birthwt"), family="binomial")
    >>> fit.tidy(exponentiate=True)["estimate"].round(3).tolist()
    [1.863, 1.967, 0.987]
    """
    distribution, chosen_link = family_and_link(family, link)
    require_choice("method", method.lower(), ("ml", "firth"))
    if theta is not None and not (isinstance(distribution, NegativeBinomial) and theta > 0):
        raise LinealError("theta= is a positive number for family='negative_binomial'. Leave it out otherwise.")
    kind = checked_kind(vcov or (None if cluster is None else "HC0"), cluster is not None)
    options = {"weights": weights, "cluster": cluster}
    problem = pose(formula, data, options, offset=offset, contrasts=contrasts, saturated=True)
    return GeneralisedModel.fitted_to(
        problem, kind, Settings(distribution, chosen_link, method.lower() == "firth", theta)
    )


@dataclass(frozen=True)
class Settings:
    family: Family
    link: Link
    firth: bool = False
    theta: float | None = None

    @property
    def estimates_theta(self) -> bool:
        return isinstance(self.family, NegativeBinomial) and self.theta is None


@dataclass(frozen=True, eq=False, repr=False)
class GeneralisedModel(Regression):
    """The result of `glm`."""

    settings: Settings
    observed: Response
    likelihood: Likelihood
    outcome: Outcome
    doubts: tuple[str, ...]
    is_generalised, function = True, "glm"

    @classmethod
    def fitted_to(cls, problem: Problem, vcov_kind: str, settings: Settings) -> Self:
        response, design, doubts = response_for(problem.head, settings.family), problem.design, []
        family = (
            Poisson()
            if settings.estimates_theta
            else NegativeBinomial(theta=settings.theta)
            if settings.theta
            else settings.family
        )
        likelihood = likelihood_of(problem, family, settings.link)
        if settings.firth and problem.streamed:
            raise needs_memory("Firth's method")
        if settings.firth and (settings.estimates_theta or not supports_firth(likelihood) or vcov_kind != "classical"):
            raise LinealError("method='firth' is for the binomial logit and Poisson log models, without robust errors.")
        free, floors, outcome = fit_independent(likelihood, design)
        if settings.firth:
            likelihood = replace(likelihood, penalised=free)
            outcome = reached(likelihood, free, outcome.point if outcome.converged else None)
        if settings.estimates_theta:
            likelihood, outcome = with_best_theta(likelihood, free, outcome)
            if getattr(likelihood.family, "theta", 0) > MOST_THETA / 1000:
                doubts.append(
                    "Theta is infinite: the counts are not overdispersed. This is the fit of family='poisson'."
                )
        if outcome.escape:
            doubts.append(separation_message(likelihood, design, free, outcome.escape))
        for doubt in doubts:
            warn(doubt)
        is_free, responses = np.isin(design.columns, free), np.array([problem.width])
        solution = solve(outcome.summary, design.columns, responses, np.where(is_free, 0, np.inf))
        solution = replace(solution, coef=outcome.point.coef[design.columns, None], floors=floors)
        fit = cls(problem, solution, vcov_kind, settings, response, likelihood, outcome, tuple(doubts))
        _ = fit.covariance  # Robust errors fail here, if they are going to.
        return fit

    def refit(self, problem: Problem) -> Self:
        return self.fitted_to(problem, self.vcov_kind, self.settings)

    def on(self, part: Problem) -> Self:
        events, settings = self.observed.levels, self.settings
        likelihood = likelihood_of(part, self.family, settings.link, self.likelihood.shift, events)
        return replace(self, problem=part, observed=response_for(part, self.family, events), likelihood=likelihood)

    def detached(self) -> Self:
        none, nothing = np.zeros(0), cast("Any", None)
        likelihood = replace(
            self.likelihood, matrix=nothing, y=none, weights=None, offset=None, trials=None, parts=None
        )
        return replace(
            self,
            problem=nothing,
            observed=replace(self.observed, y=none, weights=None, trials=None),
            likelihood=likelihood,
        )

    @property
    def _rows(self) -> Likelihood:
        if self.problem.streamed:
            raise needs_memory()
        return self.likelihood

    def own_arguments(self) -> dict[str, str]:
        settings = self.settings
        given = {"family": settings.family.name.replace(" ", "_"), "link": settings.link.name, "theta": settings.theta}
        return {name: repr(value) for name, value in (given | {"method": "firth" * settings.firth}).items() if value}

    @property
    def family(self) -> Family:
        return self.likelihood.family

    @property
    def converged(self) -> bool:
        return self.outcome.converged

    @property
    def scale(self) -> Scale:
        return link_scale(self.settings.link, self.family)

    @property
    def plain_response_label(self) -> str:
        return f"P({self.observed.event})" if " = " in self.observed.event else self.response_label

    @cached_property
    def n(self) -> int:
        return self.likelihood.totals[0]

    @property
    def deviance(self) -> float:
        return max(self.outcome.deviance, 0)

    @property
    def pearson_statistic(self) -> float:
        return float(np.sum(self.outcome.summary.root[:, -1] ** 2))

    @property
    def dispersion(self) -> float:
        return self.pearson_statistic / (self.df_residual or math.nan) if self.family.free_dispersion else 1.0

    @property
    def classical_df(self) -> float:
        return self.df_residual if self.family.free_dispersion else math.inf

    @property
    def shifted_coef(self) -> Array:
        return self.outcome.point.shifted

    @cached_property
    def eta(self) -> Array:
        return self._rows.eta(self.outcome.point)

    @cached_property
    def _working(self) -> tuple[Array, Array, Array]:
        return self.likelihood.working(self.eta)

    @property
    def means(self) -> Array:
        return self._working[0]

    @property
    def working_weights(self) -> Array:
        return self._working[1]

    @property
    def working_residuals(self) -> Array:
        return self._working[2]

    @property
    def response(self) -> Array:
        return self._rows.y

    @property
    def prior_weights(self) -> Array | None:
        return self._rows.weights

    @cached_property
    def deviance_residuals(self) -> Array:
        deviances = np.maximum(self.family.deviances(self.response, self.means), 0)
        weights = 1 if self.prior_weights is None else self.prior_weights
        residuals: Array = np.sign(self.response - self.means) * np.sqrt(weights * deviances)
        return residuals

    @property
    def pearson_residuals(self) -> Array:
        signed: Array = np.copysign(super().pearson_residuals, self.response - self.means)
        return signed

    @property
    def raw_residuals(self) -> Array:
        """Deviance residuals, as in R."""
        return self.deviance_residuals

    def restricted(self, coefficients: Array) -> Outcome:
        """The fit with only these coefficients, all else alike. They must not be aliased."""
        return reached(self.likelihood, self.problem.design.columns[coefficients])

    @cached_property
    def _null_fit(self) -> tuple[float, float, float]:
        plain, intercept = replace(self.likelihood, penalised=None), self.problem.design.terms.intercept
        if intercept and plain.offset is not None:
            return plain.fit_at(reached(plain, np.arange(1)).point)
        return plain.fit_at(
            plain.level(self.settings.link.forward(np.array(self.likelihood.totals[2])) if intercept else 0)
        )

    @cached_property
    def log_lik(self) -> float:
        return self.likelihood.fit_at(self.outcome.point)[1]

    @property
    def parameter_count(self) -> int:
        return self.solution.rank + self.family.has_scale + self.settings.estimates_theta

    @cached_property
    def figures(self) -> dict[str, Any]:
        null_deviance, null_log_lik, of_trials = self._null_fit
        with np.errstate(all="ignore"):
            # Weights count as cases, and a binomial's as single trials, so that grouping the rows changes nothing.
            cases = self.n if self.family.has_scale else self.likelihood.totals[1]
            gain, null_log_lik = np.float64(self.log_lik - null_log_lik), of_trials
            cox_snell = -np.expm1(-2 * gain / cases)
            discrete = math.nan if self.family.has_scale else 1.0  # A density has no ceiling to scale by.
            nagelkerke, mcfadden = cox_snell / -np.expm1(2 * null_log_lik / cases), -gain / null_log_lik
        intercept = int(self.problem.design.terms.intercept)
        df, statistic = self.solution.rank - intercept, (null_deviance - self.deviance) / self.dispersion
        if self.settings.firth and df:
            statistic = self.restricted(np.arange(intercept)).objective - self.outcome.objective
        return {
            "null_deviance": null_deviance,
            "df_null": self.n - intercept,
            "deviance": self.deviance,
            "df_residual": self.df_residual,
            "statistic": (statistic := self.overall_wald() if self.robust else statistic if df else math.nan),
            "df": df,
            "p_value": float(chisq_p_value(statistic, df)),
            **self.information_criteria(),
            "r2_cox_snell": cox_snell,
            "r2_nagelkerke": nagelkerke * discrete,
            "r2_mcfadden": mcfadden * discrete,
            "dispersion": self.dispersion,
            **({"theta": self.family.theta} if isinstance(self.family, NegativeBinomial) else {}),
            "converged": self.converged,
            "n": self.n,
        }

    def tidy(self, *, level: float = 0.95, exponentiate: bool = False, interval: str = "wald") -> pd.DataFrame:
        """The coefficients, with "wald" or "profile" intervals.

        `exponentiate` turns estimates and limits into odds or rate ratios; `std_error` stays on the link's scale.
        """
        require_choice("interval", interval, ("wald", "profile"))
        table = super().tidy(level=level)
        if interval == "profile":
            if self.robust:
                raise LinealError("A profile interval would ignore the fit's robust errors. Use interval='wald'.")
            reach = -t_critical(level, math.inf) * math.sqrt(self.dispersion)
            limits = profile_limits(self.likelihood, self.outcome, self.solution, reach**2)
            table[["conf_low", "conf_high"]] = np.where(
                self.solution.aliased[:, None], np.nan, self.solution.spread(limits)
            )
        if exponentiate:
            if not self.settings.link.ratio:
                raise LinealError(f"Under the {self.settings.link.name} link, exp(estimate) is no ratio. Leave it out.")
            with np.errstate(over="ignore"):
                for column in ("estimate", "conf_low", "conf_high"):
                    table[column] = np.exp(table[column])
        return table

    def predict(
        self, new: Data = None, *, scale: str = "response", interval: str | None = None, level: float = 0.95
    ) -> pd.DataFrame:
        """Predict on the "response" or "link" scale. A "confidence" interval stays in the response's range."""
        require_choice("scale", scale, ("response", "link"))
        require_choice("interval", interval, (None, "confidence"))
        require_proportion("level", level)
        if (
            lazy := self.lazily(new, lambda fit, part: fit.predict(part, scale=scale, interval=interval, level=level))
        ) is not None:
            return cast("pd.DataFrame", lazy)
        estimate, error, index = self.predicted(new_frame(new))
        columns, reach = {"estimate": estimate, "std_error": error}, t_critical(level, self.covariance.df) * error
        columns |= {"conf_low": estimate - reach, "conf_high": estimate + reach} if interval else {}
        return pd.DataFrame(self.scale.back(columns) if scale == "response" else columns, index, copy=False)

    def model_words(self) -> str:
        figures = self.figures
        test = apa.test("Wald χ²" if self.robust else "χ²", figures["statistic"], figures["p_value"], figures["df"])
        share = (
            "" if math.isnan(figures["r2_nagelkerke"]) else f", Nagelkerke R² = {apa.bounded(figures['r2_nagelkerke'])}"
        )
        return test + share

    def notes(self) -> list[str]:
        event = [f"The event is {self.observed.event}."] if self.observed.event else self.problem.scoring_note()
        return [*self.doubts, *event, *super().notes()]

    def blocks(self) -> list[Block]:
        figures = self.figures
        shown = {
            key: numbers.number(value, 5 if "deviance" in key or key == "aic" else 4) for key, value in figures.items()
        }
        lines = [
            f"Null deviance: {shown['null_deviance']} on {figures['df_null']} degrees of freedom",
            f"Residual deviance: {shown['deviance']} on {self.df_residual} degrees of freedom",
            *([f"Dispersion: {shown['dispersion']}"] if self.family.free_dispersion else []),
            *([f"Theta: {shown['theta']}"] if "theta" in figures else []),
            *([] if self.family.quasi else [f"AIC: {shown['aic']}"]),
            *([f"Against the null model: {self.model_words()}"] if figures["df"] else []),
        ]
        kind = f"{self.family.name}, {self.settings.link.name} link" + ", Firth's penalty" * self.settings.firth
        title = f"Generalised linear model ({kind}){'' if self.converged else ', NOT CONVERGED'}: {self.formula}"
        return [Heading(title), self.coefficient_table(), Paragraph("\n".join(lines + self.notes()))]

"""The protocol of a model with one response: all that an analysis may ask of every such fit."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lineal.errors import LinealError
from lineal.formula.labels import named_listing
from lineal.models.core.estimates import Estimates
from lineal.models.core.fit import FormulaFit
from lineal.models.core.joint_test import JointTest
from lineal.models.core.linear_predictor import LinearPredictor, response_predictor
from lineal.models.core.problem import Problem
from lineal.models.core.stubs import design_stubs
from lineal.models.core.units import Units
from lineal.numerics.arrays import Array
from lineal.prose import say


@dataclass(frozen=True, eq=False, repr=False)
class ModelProtocol(FormulaFit):
    """A model must give `title`, `estimates`, `units` and `refit`.

    The other members have defaults for a single predictor that is linear in the response. No default assumes that the
    rows are independent, or that the fit is by least squares.
    """

    @property
    @abstractmethod
    def estimates(self) -> Estimates:
        """The coefficients, their covariance and the degrees of freedom of any contrast."""

    @property
    @abstractmethod
    def units(self) -> Units:
        """What is resampled or held out whole: rows, or groups of them."""

    @cached_property
    def predictors(self) -> tuple[LinearPredictor, ...]:
        """The linear predictors, each with the places of its coefficients."""
        return (response_predictor(self.problem),)

    def mean(self, etas: Array) -> tuple[Array, Array]:
        """Return each outcome's mean, and its Jacobian, from the predictors' values.

        `etas` is rows × predictors. The means are rows × outcomes, and the Jacobian is rows × outcomes × predictors.
        If there are several outcomes, they are the levels of the response.
        """
        (predictor,) = self.predictors
        return predictor.scale.inverse(etas), predictor.scale.slope(etas)[:, :, None]

    def _mean_hessian(self, etas: Array) -> Array:
        """Return the means' second derivatives, as rows × outcomes × predictors × predictors.

        The errors of slopes need them, so a model that replaces `mean` replaces this too.
        """
        if len(self.predictors) > 1:
            raise LinealError(f"The {self.title} has no errors for its slopes. Compare two values of the variable.")
        return self.predictors[0].scale.curvature(etas)[:, :, None, None]

    @cached_property
    def overall_test(self) -> JointTest:
        """The test that no term has any effect."""
        in_terms = np.zeros(len(self.estimates.coef), bool)
        for predictor in self.predictors:
            in_terms[predictor.columns[int(predictor.design.terms.intercept) :]] = True
        tested = np.eye(len(in_terms))[in_terms & ~self.estimates.aliased]
        return self.estimates.joint(tested)

    @property
    def statistics(self) -> dict[str, Any]:
        """The whole-model figures, which are the columns of `glance`."""
        test = self.overall_test
        figures = {"statistic": test.statistic, "p_value": test.p_value, "df": test.df}
        if test.df_residual != math.inf:
            figures["df_residual"] = test.df_residual
        return {**figures, "n": self.n}

    @property
    def notes(self) -> list[str]:
        """What a reader of any table from this fit must know."""
        estimates = self.estimates
        notes = [*self.problem.notes(), *aliasing_note(self.problem, estimates.aliased_names)]
        if estimates.is_robust:
            notes.append(say("Tests use {}.", estimates.robust_method))
            notes += estimates.doubts
            if self.overall_test.is_untestable:
                notes.append("There are too few clusters or rows to test the whole model.")
        return notes

    def _offer(self, kind: object) -> object:
        return self.estimates if kind is Estimates else None


def aliasing_note(problem: Problem, names: list[str]) -> list[str]:
    if not names:
        return []
    labels = {stub.name: stub.in_full for stub in design_stubs(problem, problem.design)}
    return [say("Not estimable, as other columns determine them (aliased): {}.", named_listing(names, labels))]


def information_criteria(log_lik: float, n_parameters: int, n: float) -> dict[str, float]:
    return {"log_lik": log_lik, "aic": 2 * (n_parameters - log_lik), "bic": math.log(n) * n_parameters - 2 * log_lik}

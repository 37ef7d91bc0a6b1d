"""Small models that implement only the protocol, to show that every analysis follows from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from lineal.formula.design import response_column
from lineal.models.core.building import build_problem
from lineal.models.core.estimates import Estimates
from lineal.models.core.linear_predictor import LinearPredictor
from lineal.models.core.model import Model
from lineal.models.core.scales import Scale
from lineal.models.core.units import ROWS, Units


@dataclass(frozen=True, eq=False, repr=False)
class SplitPlot(Model):
    """A random intercept for groups of one size, with each predictor constant or centred within the groups."""

    title = "split-plot model"
    units = Units("groups", "group")

    def refit(self, problem):
        return SplitPlot(problem)

    @cached_property
    def estimates(self):
        problem = self.problem.loaded()
        groups = problem.groups("group").codes
        x = self.model_matrix().to_numpy()
        y = problem.model.used(response_column(problem.model)[1].floats)
        to_means = np.equal.outer(groups, groups) / np.bincount(groups)[groups]
        coef = np.linalg.lstsq(x, y)[0]
        inverse = np.linalg.pinv(x)

        # Each stratum has its own residual variance, df and share of the coefficients' covariance.
        roots, dfs = [], []
        for stratum in (to_means, np.eye(len(y)) - to_means):
            df = round(np.trace(stratum)) - np.linalg.matrix_rank(stratum @ x, 1e-8)
            variance = np.sum((stratum @ (y - x @ coef)) ** 2) / df
            roots.append(inverse @ stratum * np.sqrt(variance))
            dfs.append(df)

        def satterthwaite(contrasts):
            between, within = (np.sum((contrasts @ root) ** 2, axis=1) for root in roots)
            return (between + within) ** 2 / (between**2 / dfs[0] + within**2 / dfs[1])

        return Estimates(problem.design.names, coef, np.hstack(roots), satterthwaite)


def split_plot(formula, data, group):
    return SplitPlot(build_problem(formula, data, {"group": group}))


@dataclass(frozen=True, eq=False, repr=False)
class Multinomial(Model):
    """A logit for each outcome against the first."""

    title = "multinomial regression"
    units = ROWS

    def refit(self, problem):
        return Multinomial(problem)

    @property
    def _response(self):
        return response_column(self.problem.model)[1].take(self.problem.model.positions)

    @cached_property
    def predictors(self):
        design = self.problem.design
        width = len(design.names)
        scale = Scale(ratio="odds ratio", bounds=(0, 1), is_link=True)
        return tuple(
            LinearPredictor(design, np.arange(width) + k * width, scale, "probability", level)
            for k, level in enumerate(self._response.levels[1:])
        )

    def mean(self, etas):
        shares = special.softmax(np.column_stack([np.zeros(len(etas)), etas]), axis=1)
        return shares, shares[:, :, None] * (np.eye(shares.shape[1])[:, 1:] - shares[:, None, 1:])

    def _mean_hessian(self, etas):
        shares, jacobian = self.mean(etas)
        gaps = np.eye(shares.shape[1])[:, 1:] - shares[:, None, 1:]
        return jacobian[..., None] * gaps[:, :, None, :] - shares[:, :, None, None] * jacobian[:, None, 1:]

    @cached_property
    def estimates(self):
        x = self.model_matrix().to_numpy()
        y = np.eye(len(self._response.levels))[self._response.codes]
        coef = np.zeros((y.shape[1] - 1, x.shape[1]))
        for _ in range(12):
            shares, slopes = self.mean(x @ coef.T)
            information = np.einsum("ikl,ia,ib->kalb", slopes[:, 1:], x, x).reshape(coef.size, -1)
            coef += np.linalg.solve(information, ((y - shares)[:, 1:].T @ x).ravel()).reshape(coef.shape)
        names = [f"{each.name}:{name}" for each in self.predictors for name in each.design.names]
        return Estimates(names, coef.ravel(), np.linalg.cholesky(np.linalg.inv(information)), np.inf)


def multinomial(formula, data):
    return Multinomial(build_problem(formula, data, {}))

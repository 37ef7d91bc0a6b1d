"""The checks of a mixed model. Those of its rows use the residuals about each group's own fit."""

import math
from dataclasses import replace

from lineal.analysis.diagnostics.category_rows import GroupedCategoryRows
from lineal.analysis.diagnostics.check_design import collinearity
from lineal.analysis.diagnostics.check_groups import influential_groups, random_effects, random_slopes
from lineal.analysis.diagnostics.check_linearity import grouped_linearity
from lineal.analysis.diagnostics.check_parallel import parallel_slopes
from lineal.analysis.diagnostics.check_spread import constant_variance, normality, overdispersion
from lineal.analysis.diagnostics.finding import Finding, panel
from lineal.errors import LinealError
from lineal.models.core.categories import Categories
from lineal.models.core.model import Model
from lineal.models.core.overdispersion import Overdispersion
from lineal.models.core.random_effects import GroupedResiduals, RandomEffects
from lineal.numerics.glm.families import Binomial
from lineal.numerics.mixed.threshold_scores import ThresholdScores


def mixed_findings(model: Model, random: RandomEffects) -> list[Finding]:
    if not model.estimates.rank:
        raise LinealError("check needs a model with coefficients. Add an intercept or a term.")
    residuals = random.residuals()
    if not model.estimates.converged:
        message = model.estimates.failure
        remedy = "merge rare levels, drop a term, or simplify the random terms"
        draw = panel(residuals, "residuals")
        return [Finding("convergence", "problem", "", math.nan, math.nan, message, remedy, draw)]
    excess = model.capability(Overdispersion)
    findings = [
        grouped_linearity(model, residuals),
        *_distribution_findings(model, residuals),
        random_effects(random, residuals),
        random_slopes(random, residuals, 1 if excess is None else max(excess.ratio, 1)),
        collinearity(residuals, model.estimates.aliased_names),
        influential_groups(random, residuals),
    ]
    return [finding for finding in findings if finding is not None]


def _distribution_findings(model: Model, residuals: GroupedResiduals) -> list[Finding]:
    """Check what the family assumes, with the remedies that a mixed model has."""
    if (scores := model.capability(ThresholdScores)) and (categories := model.capability(Categories)):
        finding = parallel_slopes(GroupedCategoryRows(model, categories, scores))
        remedy = "fit a binomial li.glmer to each split of the categories, and compare their coefficients"
        return [] if finding is None else [replace(finding, remedy=remedy)]
    family = residuals.fit.family
    if family is None:
        remedy = "transform the response, as by log(), or use li.glmer with a family that suits"
        findings = [constant_variance(residuals, is_robust=False), normality(model, residuals)]
        return [replace(finding, remedy=remedy) for finding in findings]
    if family.has_scale:
        return [replace(constant_variance(residuals, is_robust=False), remedy="try li.lmer on the log of the response")]
    test = model.capability(Overdispersion)
    if test is None:
        return []
    remedy = "add a column that numbers the rows, and a random intercept for it"
    if not isinstance(family, Binomial):
        remedy = f"refit with family='negative_binomial', or {remedy}"
    return [replace(overdispersion(residuals, family, is_robust=False, test=test), remedy=remedy)]

"""Generalised least squares: a linear model whose errors' variances and correlations are modelled too."""

from dataclasses import replace
from typing import get_args, overload

from lineal.data.inputs import Data
from lineal.errors import LinealError
from lineal.formula.contrasts import Contrasts
from lineal.formula.groupings import grouping_text
from lineal.models.core.building import PerRow, build_problem
from lineal.models.core.small_sample import DfMethod, checked_df_method
from lineal.models.linear.correlated_model import CorrelatedModel
from lineal.models.linear.correlation_structures import CorrelationStructure
from lineal.models.linear.fitted_variance import Method
from lineal.models.linear.variance_functions import VarianceFunction
from lineal.models.linear.variance_model import VarianceModel
from lineal.models.pooled.pooling import pooling
from lineal.options import chosen


@overload
def gls(
    formula: str,
    data: Data,
    *,
    correlation: None = None,
    variance: VarianceFunction | None = None,
    method: Method = "REML",
    subset: PerRow = None,
    contrasts: Contrasts = None,
) -> VarianceModel: ...


@overload
def gls(
    formula: str,
    data: Data,
    *,
    correlation: CorrelationStructure,
    variance: VarianceFunction | None = None,
    method: Method = "REML",
    df: DfMethod | None = None,
    subset: PerRow = None,
    contrasts: Contrasts = None,
) -> CorrelatedModel: ...


@pooling
def gls(
    formula: str,
    data: Data,
    *,
    correlation: CorrelationStructure | None = None,
    variance: VarianceFunction | None = None,
    method: Method = "REML",
    df: DfMethod | None = None,
    subset: PerRow = None,
    contrasts: Contrasts = None,
) -> VarianceModel | CorrelatedModel:
    """Fit a linear model whose errors are correlated, of unequal variance, or both, by "REML" or "ML", as nlme does.

    `correlation` is `cor_ar1` or `cor_unstructured`, and with it tests have Satterthwaite's degrees of freedom.
    `df="kenward-roger"` corrects the standard errors too, which matters with few subjects.
    `variance` is `var_power`, `var_exp` or `var_ident`.

    >>> fit = li.gls("cty ~ hwy", li.dataset("mpg"), variance=li.var_power("hwy"))
    >>> fit.variance_parameters.round(2)
        term  estimate
    0  power      0.87
    >>> fit = li.gls("Reaction ~ Days", li.dataset("sleepstudy"), correlation=li.cor_ar1("~ Days | Subject"))
    >>> fit.apa("correlation")
    'ρ = .80, 95% CI [.70, .87]'
    """
    method = chosen("method", method, get_args(Method))
    if variance is not None and not isinstance(variance, VarianceFunction):
        raise LinealError("variance= takes li.var_power(...), li.var_exp(...) or li.var_ident(...).")
    if correlation is not None and not isinstance(correlation, CorrelationStructure):
        raise LinealError("correlation= takes li.cor_ar1('~ time | id') or li.cor_unstructured('~ time | id').")
    if variance is not None and variance.kind == "ident" and isinstance(variance.of, str):
        variance = replace(variance, of=grouping_text(variance.of, getattr(data, "columns", ())))
    options = {"variance": variance.of if variance else None, "subset": subset}
    if correlation is None:
        if df is not None:
            raise LinealError("df= is for correlated errors. Add correlation=, or leave it out.")
        return VarianceModel._fitted_to(build_problem(formula, data, options, contrasts=contrasts), variance, method)
    df = checked_df_method(df or "satterthwaite", method)
    problem = build_problem(formula, data, options | correlation.options, contrasts=contrasts)
    return CorrelatedModel._fitted_to(problem, correlation, variance, method, df)

"""Generalised least squares with correlated errors, against nlme, and its degrees of freedom against mmrm."""

import fits
import numpy as np
import pandas as pd
from cases import Analysis, Draw, kind

import lineal as li

_FORMULAS = ("y ~ arm * time", "y ~ arm * visit + base", "y ~ x + time", "y ~ 1", "y ~ 0 + visit + x")
_TIGHT = "glsControl(tolerance = 1e-10, msTol = 1e-14, maxIter = 500, msMaxIter = 500, apVar = FALSE)"


def _trial(draw: Draw, n_times: int, rho: float) -> pd.DataFrame:
    """Subjects who miss visits and drop out, in shuffled rows, with SDs that grow over time."""
    rng = draw.rng
    n_subjects = draw.pick(25, 40, 120)
    lags = np.abs(np.subtract.outer(np.arange(n_times), np.arange(n_times)))
    covariance = rho**lags + draw.pick(0, 0.3)
    errors = rng.multivariate_normal(np.zeros(n_times), covariance, n_subjects)
    ids, times = np.indices(errors.shape).reshape(2, -1)
    table = pd.DataFrame({"id": [f"s{i}" for i in ids], "time": times + 1, "x": rng.normal(5, 2, len(ids))})
    table["visit"] = [f"v{time}" for time in times]
    table["arm"] = np.where(ids % 3, "drug", "placebo")
    table["base"] = rng.normal(50, 10, n_subjects)[ids]
    signal = table.base / 10 + table.x / 2 + (table.arm == "drug") * times / 3
    table["y"] = (signal + errors.ravel() * (2 + times * draw.pick(0, 0.5))) * draw.pick(1, 10)
    is_missed = rng.random(len(ids)) < draw.pick(0, 0.1, 0.2)
    has_left = times > rng.integers(0, 4 * n_times, n_subjects)[ids]
    table.loc[is_missed, "y"] = np.nan
    return table[~has_left].sample(frac=1, random_state=rng).reset_index(drop=True)


@kind
def gls_correlated(draw: Draw) -> Analysis:
    structure = draw.pick("corAR1", "corAR1", "corCAR1", "corSymm")
    rho = draw.pick(0.5, 0.9) if structure == "corCAR1" else draw.pick(-0.5, 0, 0.5, 0.9)
    draw.data = _trial(draw, draw.pick(2, 3, 4) if structure == "corSymm" else draw.pick(3, 5, 8), rho)
    if structure == "corCAR1":
        draw.data["time"] += draw.rng.uniform(0, 0.6, len(draw.data))
    formula, method = draw.pick(*_FORMULAS), draw.pick("REML", "ML")
    correlation = (li.cor_unstructured if structure == "corSymm" else li.cor_ar1)("~ time | id")
    variance, r_variance = draw.pick(
        (None, "NULL"),
        (li.var_ident("visit"), "varIdent(form = ~ 1 | visit)"),
        (li.var_ident("arm"), "varIdent(form = ~ 1 | arm)"),
        (li.var_power("time"), "varPower(form = ~time)"),
        (li.var_exp("x"), "varExp(form = ~x)"),
    )

    def ours() -> dict:
        fit = li.gls(formula, draw.data, correlation=correlation, variance=variance, method=method)
        return dict(fit.glance()) | dict(fit.tidy())

    r = f"""library(nlme)
    fitted_from <- function(correlation, weights) gls({formula}, d[order(d$id, d$time), ], correlation, weights,
                                                      method = '{method}', na.action = na.omit, control = {_TIGHT})
    m <- fitted_from({structure}(form = ~ time | id), {r_variance})
    # The likelihood can have a second peak, with the SDs reversed, which nlme does not look for.
    if (!is.null(found <- m$modelStruct$varStruct)) {{
      value <- coef(found, unconstrained = FALSE)
      value <- if (inherits(found, 'varIdent')) 1 / value else -unname(value)
      mirrored <- {r_variance.replace("(", "(value, ", 1)}
      rho <- unname(coef(m$modelStruct$corStruct, unconstrained = FALSE))
      other <- try(fitted_from({structure}(rho, form = ~ time | id), mirrored), silent = TRUE)
      if (inherits(other, 'gls') && logLik(other) > logLik(m) + 1e-4) m <- other
    }}
    list(log_lik = logLik(m), aic = AIC(m), bic = BIC(m), estimate = coef(m), std_error = sqrt(diag(vcov(m))))"""
    return Analysis(ours, r, fits.GLS_TOLERANCE)


@kind
def gls_degrees_of_freedom(draw: Draw) -> Analysis:
    structure = draw.pick("us", "us", "ar1", "ar1h")
    draw.data = _trial(draw, draw.pick(2, 3, 5), draw.pick(-0.5, 0, 0.5, 0.9))
    formula = draw.pick(*_FORMULAS)
    correlation = (li.cor_unstructured if structure == "us" else li.cor_ar1)("~ time | id")
    variance = None if structure == "ar1" else li.var_ident("visit")
    df = draw.pick("satterthwaite", "kenward-roger")
    correction = "method = 'Kenward-Roger', vcov = 'Kenward-Roger-Linear', " if df == "kenward-roger" else ""

    def ours() -> dict:
        fit = li.gls(formula, draw.data, correlation=correlation, variance=variance, df=df)
        joint = fit.estimates.joint(np.eye(len(fit.coef)))
        return {**fit.tidy(), "log_lik": [fit.log_lik], "joint": [joint.statistic], "joint_df": [joint.df_residual]}

    r = f"""library(mmrm)
    d <- transform(d, id = factor(id), visit = factor(visit), arm = factor(arm))
    m <- mmrm({formula} + {structure}(visit | id), d, {correction}optimizer = 'BFGS',
              optimizer_control = list(reltol = 1e-15, maxit = 2000))
    s <- coef(summary(m)); joint <- df_md(m, diag(nrow(s)))
    list(estimate = s[, 1], std_error = s[, 2], df = s[, 3], log_lik = logLik(m), joint = joint$f_stat,
         joint_df = joint$denom_df)"""
    return Analysis(ours, r, fits.GLS_TOLERANCE)

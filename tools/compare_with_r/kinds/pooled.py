"""Fits that are pooled over imputations, against mice and mitml."""

import numpy as np
import pandas as pd
from cases import Analysis, Draw, kind

import lineal as li

RIGHT_SIDES = ["x + z", "x + a", "x * b + z", "a + b + x", "log(z) + x + I(x^2)"]
FIT_EACH = """each <- function(f) lapply(split(d, d$copy), function(copy) {{ d <<- copy; {fit} }})
    whole <- d; m <- each({formula}); d <- whole
    excuse_if(any(sapply(m, function(one) anyNA(coef(one)))), "mice pools aliased coefficients as NA")
    excuse_if(length(unique(lapply(m, function(one) names(coef(one))))) > 1, "a level is in only some imputations")
"""


def _impute(draw: Draw, response: str) -> None:
    """Replace the data by several copies, in each of which some values are drawn from the other rows'."""
    data = draw.data
    holes = {name: draw.rng.random(len(data)) < draw.pick(0.05, 0.3) for name in ("x", "z", "b", response)}
    copies = []
    for number in range(draw.pick(2, 3, 5, 12)):
        copy = data.assign(copy=number + 1)
        for name, rows in holes.items():
            donors = draw.rng.choice(np.flatnonzero(data[name].notna()), rows.sum())
            copy.loc[rows, name] = data[name].iloc[donors].to_numpy()
        copies.append(copy)
    draw.data = pd.concat(copies, ignore_index=True)


def _model(draw: Draw) -> tuple:
    """Return a function from a right side to lineal's fit, and R's code for a function from a formula to its fits."""
    response, family = draw.pick(("y", None), ("y", None), ("event", "binomial"), ("count", "quasipoisson"))
    _impute(draw, response)

    def fit(right):
        data = li.imputed(draw.data, by="copy")
        formula = f"{response} ~ {right}"
        return li.lm(formula, data) if family is None else li.glm(formula, data, family=family)

    call = "fitted_model(lm(f, d))" if family is None else f"eval(bquote(settled_glm(.(f), {family}, d)))"
    return fit, lambda right: FIT_EACH.format(fit=call, formula=f"{response} ~ {right}")


@kind
def pooled(draw: Draw) -> Analysis:
    fit, fits_in_r = _model(draw)
    right = draw.pick(*RIGHT_SIDES)
    r = """p <- mice::pool(mice::as.mira(m))$pooled
    excuse_if(min(p$lambda) < 1e-4, "mice takes the missing share of a variance to be at least 1e-4")
    list(estimate = p$estimate, std_error = sqrt(p$t), df = p$df, fmi = p$fmi)"""
    return Analysis(lambda: fit(right), fits_in_r(right) + r, 1e-7)


@kind
def pooled_d1(draw: Draw) -> Analysis:
    fit, fits_in_r = _model(draw)
    smaller = draw.pick("1", "z", "z + b")
    larger = "z + b + x + u"
    r = f"""{fits_in_r(smaller)}
    small <- m; {fits_in_r(larger)}
    excuse_if(nobs(m[[1]]) != nobs(small[[1]]), "mice compares fits of different rows")
    complete <- df.residual(m[[1]])
    t <- suppressWarnings(mitml::testModels(unname(m), unname(small), df.com = complete))$test
    between <- t[2] * (length(m) - 1)
    has_df <- between > 4 && complete * (complete + 1) / (complete + 3) > 4 * (1 + t[5] * between / (between - 2))
    list(statistic = t[1], df = t[2], df_denominator = if (has_df) t[3])  # Elsewhere Reiter's series is undefined."""
    return Analysis(lambda: li.anova(fit(smaller), fit(larger)).tidy().tail(1), r, 1e-7)

"""Tests of terms, means and restrictions."""

from dataclasses import replace
from typing import Any

import fits
import pandas as pd
from cases import Analysis, Draw, kind, to_r

import lineal as li

TERMS = (*fits.ADDITIVE, *fits.CROSSED, "0 + a + x", "x + offset(z / 9)")
WITH_A = ("a", "a + x", "a * b", "a * x + b", "a * c + z", "a * b * z", "0 + a + log(z)", "b / a", "a + offset(z / 9)")
SUM_CODING = "options(contrasts = c('contr.sum', 'contr.poly')); m <- update(m)"
# R's qtukey stops at 1e-4, and its ptukey integrates to about 1e-8, or worse on few degrees of freedom.
TUKEY = {"tolerance": 1e-4, "p_value": 1e-7}


def _terms(result: Any) -> pd.DataFrame:
    return result.tidy().query("term != 'Residuals'")


def _centred(model: fits.Model) -> fits.Model:
    """Type I and II tests do not depend on the origin of x, but far from it car loses digits and miscounts ranks."""
    return model if "~ 0 +" in model.r else replace(model, r=f"d$x <- c(scale(d$x)); {model.r}")


@kind
def anova_1(draw: Draw) -> Analysis:
    r = "t <- anova(m); c(anova_table(t), list(sumsq = head(t$`Sum Sq`, -1)))"
    return fits.linear(draw, TERMS, robust=False).then(lambda fit: _terms(li.anova(fit)).query("df > 0"), r)


@kind
def anova_2(draw: Draw) -> Analysis:
    model = _centred(fits.linear(draw, TERMS))
    r = f"""require_full_rank(V); t <- anova_table(car::Anova(m{", vcov. = V" * model.robust}))
    t$p_value <- pf(t$statistic, t$df, df, lower.tail = FALSE); t  # With clusters, df is not car's."""
    return model.then(lambda fit: _terms(li.anova(fit, type=2)), r)


@kind
def anova_3(draw: Draw) -> Analysis:
    coding = draw.pick("sum", "model")
    r = f"{SUM_CODING * (coding == 'sum')}\nrequire_full_rank(V); anova_table(car::Anova(m, type = 3))"
    return fits.linear(draw, TERMS, robust=False).then(lambda fit: _terms(li.anova(fit, type=3, coding=coding)), r)


@kind
def anova_glm(draw: Draw) -> Analysis:
    number, test = draw.pick((1, "LR"), (2, "LR"), (3, "LR"), (2, "F"), (2, "Wald"))
    if number == 1:
        r = "t <- anova(m, test = 'Chisq')[-1, ]; list(df = t$Df, deviance = t$Deviance, p_value = t$`Pr(>Chi)`)"
    else:
        r = f"""{SUM_CODING * (number == 3)}
        excuse_if(anyNA(coef(m)), "car's glm tests drop columns, not terms, from an aliased model")
        {"require_full_rank(V)" * (test == "Wald")}
        anova_table(car::Anova(m, type = {number}, test.statistic = '{test}'))"""
    model = fits.generalised(draw, TERMS, robust=False)
    model = model if number == 3 else _centred(model)
    return model.then(lambda fit: _terms(li.anova(fit, type=number, test=test)), r)


@kind
def anova_nested(draw: Draw) -> Analysis:
    draw.data = draw.data.dropna()
    more = f". ~ . + {draw.pick('y2', 'c', 'k * b')}"
    r = f"""t <- anova(m, fitted_model(update(m, {more})))
    list(df_residual = t$Res.Df, deviance = t$RSS, df = t$Df, statistic = t$F, p_value = t$`Pr(>F)`)"""
    return fits.linear(draw, robust=False).then(lambda fit: li.anova(fit, fit.update(more)), r)


@kind
def anova_nested_glm(draw: Draw) -> Analysis:
    draw.data = draw.data.dropna()
    more = f". ~ . + {draw.pick('c', 'k * b')}"
    r = f"""larger <- fitted_model(update(m, {more})); excuse_unless_finite(larger)
    t <- anova(m, larger, test = if (is.finite(df)) 'F' else 'Chisq')
    list(df_residual = t$`Resid. Df`, deviance = t$`Resid. Dev`, df = t$Df, p_value = t[[ncol(t)]])"""
    return fits.generalised(draw, robust=False).then(lambda fit: li.anova(fit, fit.update(more)), r)


@kind
def manova(draw: Draw) -> Analysis:
    test = draw.pick("Pillai", "Wilks", "Hotelling-Lawley", "Roy")
    formula = f"cbind(y, y2{draw.pick('', ', positive')}) ~ {draw.pick(*fits.ADDITIVE, *fits.CROSSED)}"
    weights = draw.pick(None, "w", "w0")
    r = f"""m <- fitted_model(manova({formula}, d, weights = {weights or "NULL"}))
    s <- head(summary(m, test = '{test}')$stats, -1)
    list(df = s[, 1], value = s[, 2], statistic = s[, 3], df_tested = s[, 4], df_residual = s[, 5], p_value = s[, 6])"""
    return Analysis(lambda: li.manova(li.lm(formula, draw.data, weights=weights), test=test).tidy().query("df > 0"), r)


@kind
def manova_types(draw: Draw) -> Analysis:
    test, type_ = draw.pick("Pillai", "Wilks", "Hotelling-Lawley", "Roy"), draw.pick(2, 3)
    formula = f"cbind(y, y2{draw.pick('', ', positive')}) ~ {draw.pick(*fits.ADDITIVE, 'a * b', 'a * c + x')}"
    weights = draw.pick(None, "w")
    r = f"""options(contrasts = c('contr.sum', 'contr.poly'))
    m <- fitted_model(lm({formula}, d, weights = {weights or "NULL"}))
    a <- car::Anova(m, type = {type_}, test.statistic = '{test}'); tested <- which(a$terms != '(Intercept)')
    approximation <- get(c(Pillai = 'Pillai', Wilks = 'Wilks', 'Hotelling-Lawley' = 'HL', Roy = 'Roy')['{test}'],
                         asNamespace('stats'))
    scale <- outer(sqrt(diag(a$SSPE)), sqrt(diag(a$SSPE)))
    s <- sapply(tested, function(j) {{
      approximation(Re(eigen(solve(a$SSPE / scale, a$SSP[[j]] / scale))$values), a$df[j], a$error.df)
    }})
    list(term = a$terms[tested], df = a$df[tested], value = s[1, ], statistic = s[2, ], df_tested = s[3, ],
         df_residual = s[4, ])"""

    def ours() -> Any:
        table = li.manova(li.lm(formula, draw.data, weights=weights), type=type_, test=test).tidy()
        return table.query("df > 0 and term != '(Intercept)'")

    return Analysis(ours, r)


@kind
def emmeans(draw: Draw) -> Analysis:
    weights, scale = draw.pick("equal", "proportional"), draw.pick("link", "response")
    r = f"grid_table(emmeans::emmeans(grid_of(m, V, df), 'a', weights = '{weights}', type = '{scale}'))"
    return fits.either(draw, WITH_A).then(lambda fit: li.emmeans(fit, "a", weights=weights, scale=scale), r)


@kind
def contrasts(draw: Draw) -> Analysis:
    method, r_method = draw.pick(("pairwise", "revpairwise"), ("control", "trt.vs.ctrl"), ("consecutive", "consec"))
    adjust, by = draw.pick("holm", "bonferroni", "fdr", "none"), draw.pick(None, "b")
    r = f"""e <- emmeans::emmeans(grid_of(m, V, df), 'a', by = {to_r(by) if by else "NULL"})
    t <- grid_table(emmeans::contrast(e, '{r_method}', adjust = '{adjust}'))
    {"lapply(t, `[`, pair_order(e))" if method == "pairwise" else "t"}"""
    model = fits.either(draw, ("a + b", "a * b + x", "a * b * z", "a * c + b"))
    return model.then(lambda fit: li.emmeans(fit, "a", by=by, scale="link").contrast(method, adjust=adjust), r)


@kind
def tukey_hsd(draw: Draw) -> Analysis:
    if draw.chance(0.5):
        r = """e <- emmeans::emmeans(grid_of(m, V, df), 'a'); require_tukey_precision(df)
        lapply(grid_table(pairs(e, reverse = TRUE)), `[`, pair_order(e))"""
        return fits.linear(draw, WITH_A).then(lambda fit: li.tukey_hsd(fit, "a"), r, **TUKEY)
    r = """t <- TukeyHSD(aov(formula(m), d), 'a')$a; require_tukey_precision(df)
    list(estimate = t[, 1], conf_low = t[, 2], conf_high = t[, 3], p_value = t[, 4])"""
    model = fits.linear(draw, ("a", "a + b", "b + a", "c * a", "b + c + a"), robust=False, weights=[None])
    return model.then(lambda fit: li.tukey_hsd(fit, "a", means="sequential"), r, **TUKEY)


@kind
def hypothesis(draw: Draw) -> Analysis:
    restrictions = draw.pick(["z = 0.2"], ["z = 2 * k"], ["z = k", "bYes = 0"], ["z + k = 1", "k - bYes = 0.5"])
    r = f"""t <- car::linearHypothesis(m, {to_r(restrictions)}, vcov. = V, test = 'Chisq', singular.ok = TRUE)[2, ]
    list(df = t$Df, statistic = t$Chisq / if (is.finite(df)) t$Df else 1,
         p_value = pf(t$Chisq / t$Df, t$Df, df, lower.tail = FALSE))"""
    model = fits.either(draw, ("z + k + b", "z * b + k + x", "z + k + b + a * c"))
    return model.then(lambda fit: li.hypothesis(fit, restrictions), r)


@kind
def effect_sizes(draw: Draw) -> Analysis:
    number = draw.pick(1, 2)
    r = f"""t <- {"anova(m)" if number == 1 else "car::Anova(m)"}; require_full_rank(V)
    excuse_if(any(t$Df == 0) || nrow(t) <= length(labels(terms(m))), "R leaves out a term with no degrees of freedom")
    size <- function(f, ...) f(t, ..., ci = NULL)[[2]]
    list(partial_eta_squared = size(effectsize::eta_squared), cohens_f_squared = size(effectsize::cohens_f_squared),
         eta_squared = size(effectsize::eta_squared, partial = FALSE),
         omega_squared = size(effectsize::omega_squared, partial = FALSE),
         # effectsize counts the rows as the degrees of freedom plus one, which needs an intercept.
         partial_omega_squared = if (attr(terms(m), 'intercept')) size(effectsize::omega_squared))"""
    return _centred(fits.linear(draw, TERMS, robust=False)).then(lambda fit: li.effect_sizes(fit, type=number), r)


@kind
def standardize(draw: Draw) -> Analysis:
    r = """s <- effectsize::standardize(m); t <- coefficient_table(s, vcov(s), df)
    t[c('estimate', 'std_error')]"""
    model = fits.linear(draw, ("x + z", "x * z + b", "x * a + u", "z + I(z^2)"), robust=False, weights=[None])
    return model.then(li.standardize, r)

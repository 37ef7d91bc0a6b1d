"""Fits, their whole-model figures and their predictions."""

import fits
from cases import Analysis, Draw, kind

import lineal as li


@kind
def lm(draw: Draw) -> Analysis:
    return fits.linear(draw).then(lambda fit: fit, "coefficient_table(m, V, df)")


@kind
def lm_glance(draw: Draw) -> Analysis:
    r = """s <- summary(m)
    if (!is.null(m$offset)) s <- summary(update(m, I(y - z / 9) ~ x))  # R credits the model with the offset's variance.
    list(r_squared = s$r.squared, adj_r_squared = s$adj.r.squared, sigma = s$sigma, statistic = s$fstatistic[1],
         df_residual = df.residual(m), log_lik = logLik(m), aic = AIC(m), bic = BIC(m), n = nobs(m))"""
    return fits.linear(draw, robust=False).then(lambda fit: fit.glance(), r, r_squared=1e-13, adj_r_squared=1e-13)


@kind
def lm_predict(draw: Draw) -> Analysis:
    interval, new = draw.pick("confidence", "prediction"), draw.data.head(6)
    r = f"""p <- predict(m, head(d), interval = '{interval}', level = .9, weights = 2, se.fit = TRUE,
                     rankdeficient = 'NA')
    list(estimate = p$fit[, 1], conf_low = p$fit[, 2], conf_high = p$fit[, 3], std_error = p$se.fit + 0 * p$fit[, 1])"""
    options = {"interval": interval, "level": 0.9, "weights": 2 if interval == "prediction" else None}
    return fits.linear(draw, robust=False).then(lambda fit: fit.predict(new, **options), r)


@kind
def cr2(draw: Draw) -> Analysis:
    r = """excuse_if(anyNA(coef(m)), "estimatr chooses other columns to be aliased"); current$sandwich <- TRUE
    current$condition <- current$condition^2
    e <- estimatr::lm_robust(formula(m), d, clusters = site)
    excuse_if(min(e$std.error^2 / diag(vcov(m))) < 1e-10, "a robust variance is zero but for rounding")
    list(std_error = e$std.error, df = e$df)"""
    model = fits.linear(draw, (*fits.ADDITIVE, *fits.CROSSED), robust=False, weights=[None])
    return model.then(lambda fit: li.lm(fit.formula, draw.data, cluster="site"), r)


@kind
def glm(draw: Draw) -> Analysis:
    return fits.generalised(draw).then(lambda fit: fit, "coefficient_table(m, V, df)")


@kind
def glm_glance(draw: Draw) -> Analysis:
    r = """whole <- if (all(counted(m))) m else without_zero_weights(m, d)  # R's Gaussian AIC takes log(0).
    null <- if (is.nan(m$null.deviance)) Inf else m$null.deviance  # The null model's mean is impossible.
    list(deviance = deviance(m), null_deviance = null, df_residual = df.residual(m), df_null = m$df.null,
         aic = AIC(whole), dispersion = summary(m)$dispersion, n = nobs(m))"""
    return fits.generalised(draw, robust=False).then(lambda fit: fit.glance(), r)


@kind
def glm_predict(draw: Draw) -> Analysis:
    scale, new = draw.pick("link", "response"), draw.data.head(6)
    r = f"""p <- predict(m, head(d), type = '{scale}', se.fit = TRUE)
    known <- 0 * predict.lm(m, head(d), rankdeficient = 'NA')  # predict.glm answers even what cannot be estimated.
    list(estimate = p$fit + known, std_error = p$se.fit + known)"""
    return fits.generalised(draw, robust=False).then(lambda fit: fit.predict(new, scale=scale), r)


@kind
def negative_binomial(draw: Draw) -> Analysis:
    formula, weights = f"count ~ {draw.pick(*fits.ANY)}", draw.pick(None, None, "trials")

    def ours() -> dict:
        fit = li.glm(formula, draw.data, family="negative_binomial", weights=weights)
        return dict(fit.glance()) | dict(fit.tidy())

    r = f"""m <- MASS::glm.nb({formula}, d, weights = {weights or "NULL"}, control = glm.control(1e-11, 200))
    excuse_if(m$theta > 1e4, "no overdispersion: theta has no finite estimate"); excuse_unless_finite(m)
    c(coefficient_table(fitted_model(m), vcov(m), Inf), theta = m$theta, aic = AIC(m))"""
    return Analysis(ours, r, 1e-5)  # The deviance settles to 1e-11, and so the estimates to about its root.


@kind
def gls(draw: Draw) -> Analysis:
    formula, method = f"y ~ {draw.pick(*fits.ADDITIVE, 'x * a', '0 + a + x', '1')}", draw.pick("REML", "ML")
    variance, r_variance = draw.pick(
        (li.var_power("z"), "varPower(form = ~z)"),
        (li.var_exp("z"), "varExp(form = ~z)"),
        (li.var_ident("b"), "varIdent(form = ~ 1 | b)"),
        (li.var_ident("c"), "varIdent(form = ~ 1 | c)"),
    )

    def ours() -> dict:
        fit = li.gls(formula, draw.data, variance=variance, method=method)
        return dict(fit.glance()) | dict(fit.tidy())

    if "poly" in formula:  # nlme, unlike lm and lineal, drops incomplete rows before it builds the basis.
        draw.data = draw.data.dropna()
    r = f"""library(nlme)
    m <- gls({formula}, d, weights = {r_variance}, method = '{method}', na.action = na.omit,
             control = glsControl(tolerance = 1e-10, msTol = 1e-14, maxIter = 500, msMaxIter = 500))
    excuse_if(max(attr(resid(m), 'std')) > 1e3 * min(attr(resid(m), 'std')), "a variance tends to zero")
    c(log_lik = logLik(m), aic = AIC(m), bic = BIC(m), coefficient_table(m, vcov(m), m$dims$N - m$dims$p))"""
    return Analysis(ours, r, fits.GLS_TOLERANCE)

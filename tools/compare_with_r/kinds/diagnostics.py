"""Checks of a fit."""

import fits
from cases import Analysis, Draw, kind

import lineal as li

SLOPES = (*fits.ADDITIVE, *fits.CROSSED, "0 + x + z", "x + offset(z / 9)", "z + k + I(z + k) + b")


@kind
def influence(draw: Draw) -> Analysis:
    r = """m <- without_zero_weights(m, d)  # R's own measures drop such rows, but not all in the same way.
    free <- ifelse(hatvalues(m) > 1 - 1e-10, NaN, 1)  # At leverage 1, R divides rounding error by rounding error.
    excuse_if(df.residual(m) < 2, "no residual is left once a row is deleted")
    list(hat = hatvalues(m), std_resid = rstandard(m) * free, student_resid = rstudent(m) * free,
         cooks_d = cooks.distance(m) * free, dffits = dffits(m) * free, covratio = covratio(m) * free)"""
    return fits.either(draw, robust=False).then(li.influence, r)


@kind
def dfbetas(draw: Draw) -> Analysis:
    r = """m <- without_zero_weights(m, d)
    excuse_if(max(hatvalues(m)) > 1 - 1e-10, "at leverage 1, R gives 0 for a change that is undefined")
    list(dfbetas = t(dfbetas(m)))"""
    return fits.either(draw, robust=False).then(lambda fit: {"dfbetas": li.influence(fit).dfbetas}, r)


@kind
def vif(draw: Draw) -> Analysis:
    r = """require_full_rank(V); v <- as.matrix(car::vif(m)); list(term = rownames(v), vif = v[, 1])"""
    return fits.either(draw, fits.ADDITIVE + fits.CROSSED, robust=False).then(li.vif, r)


@kind
def ncv_test(draw: Draw) -> Analysis:
    if draw.chance(0.3):
        model = fits.linear(draw, ["x + z + a"], robust=False, weights=[None])
        return model.then(lambda fit: li.ncv_test(fit, "~ x + z + a", studentize=True), "test_row(lmtest::bptest(m))")
    on = draw.pick(None, "~ k + c")
    r = f"""d <- rows_used(m, d)[counted(m), ]  # car counts rows of zero weight.
    t <- car::ncvTest(update(m){f", {on}" if on else ""})
    list(statistic = t$ChiSquare, df = t$Df, p_value = t$p)"""
    return fits.linear(draw, SLOPES, robust=False).then(lambda fit: li.ncv_test(fit, on), r)


@kind
def durbin_watson(draw: Draw) -> Analysis:
    side = draw.pick("two-sided", "greater", "less")
    r = f"""excuse_if(anyNA(coef(m)) || !is.null(m$offset), "dwtest ignores offsets and cannot take aliased columns")
    current$condition <- current$condition^2
    t <- lmtest::dwtest(m, alternative = '{side.replace("-", ".")}', iterations = 1000)
    if (nobs(m) < 100) {{  # lmtest's exact p-value is out by up to 5e-6, so Imhof's integral stands in for it.
      l <- svd(diff(qr.Q(m$qr, complete = TRUE)[, -seq_len(m$rank)]))$d^2 - t$statistic
      f <- Vectorize(function(u) sin(sum(atan(l * u)) / 2) / u / exp(sum(log1p((l * u)^2)) / 4))
      below <- .5 - integrate(f, 0, Inf, rel.tol = 1e-10, subdivisions = 2000)$value / pi
      t$p.value <- c('two-sided' = 2 * min(below, 1 - below), greater = below, less = 1 - below)[['{side}']]
    }}
    test_row(t)"""
    model = fits.linear(draw, robust=False, weights=[None])
    return model.then(lambda fit: li.durbin_watson(fit, alternative=side), r, p_value=1e-8)


@kind
def box_cox(draw: Draw) -> Analysis:
    r = """profile <- function(power) MASS::boxcox(update(m, y = TRUE), lambda = power, plotit = FALSE)$y
    best <- optimize(profile, c(-10, 10), maximum = TRUE, tol = 1e-9)
    limit <- function(to) {
      uniroot(function(p) best$objective - profile(p) - qchisq(.95, 1) / 2, c(best$maximum, to), tol = 1e-10)$root
    }
    list(estimate = best$maximum, conf_low = limit(-15), conf_high = limit(15))"""
    model = fits.linear(draw, fits.ADDITIVE + fits.CROSSED, response="positive", robust=False, weights=[None])
    # A maximum is found to the root of the likelihood's precision, and MASS uses a series within 0.02 of zero.
    return model.then(li.box_cox, r, estimate=1e-5, conf_low=1e-6, conf_high=1e-6)

"""Path models, factors and mediation, against lavaan."""

import numpy as np
import pandas as pd
from cases import Analysis, Draw, kind, to_r

import lineal as li

MODELS = (
    "u ~ p*z; y ~ q*u + z; pq := p*q",
    "y2 ~ x + z; y ~ y2 + k",
    "y + y2 ~ x + z + k",
    "y ~ p*z + p*k + x; y2 ~ y + 0*z; y ~ 1",
    "y ~ x + z + k + z:k; positive ~ y + count",
    "f =~ i1 + i2 + i3 + i4",
    "f =~ i1 + l*i2 + l*i3; f ~ z + k; y ~ f",
    "f =~ NA*i1 + i2 + i3; f ~~ 1*f; g =~ i4 + i5 + i6; g ~ f",
    "f =~ i1 + i2 + i3; g =~ i4 + i5 + i6; i1 ~~ i4; i1 ~ 1",
)
# lavaan's optimiser stops on the discrepancy, which is flat to rounding within about 1e-6 of the optimum.
LAVAAN_TOLERANCE = 2e-5
FITTED = """excuse_if(!lavaan::lavInspect(m, 'converged'), "lavaan did not converge")
    excuse_if(!lavaan::lavInspect(m, 'post.check'), "an improper solution, where the likelihood has several peaks")
    p <- lavaan::parameterEstimates(m, standardized = TRUE)"""


def _in_plain_units(draw: Draw) -> None:
    """lavaan's optimiser needs variances of like size. tests/test_invariance.py holds lineal to any units."""
    for name in ("x", "y", "y2"):
        draw.data[name] /= 10 ** np.round(np.log10(draw.data[name].std()))


def _add_items(draw: Draw) -> None:
    n = len(draw.data)
    first = draw.data["k"].to_numpy() / 4 + draw.rng.normal(size=n)
    for i, factor in enumerate([first] * 3 + [0.7 * first + 0.7 * draw.rng.normal(size=n)] * 3, 1):
        draw.data[f"i{i}"] = 3 + draw.rng.uniform(0.8, 1.4) * factor + 0.6 * draw.rng.standard_t(8, n)


@kind
def sem(draw: Draw) -> Analysis:
    model, robust = draw.pick(*MODELS), draw.chance(0.3)
    _in_plain_units(draw)
    _add_items(draw)

    def ours() -> dict:
        fit = li.sem(model, draw.data, se="robust" if robust else None)
        rows = fit.tidy().query("std_error > 0")
        keys = rows["op"] + rows["lhs"] + " " + rows["rhs"]
        return dict(fit.glance()) | dict(rows.iloc[np.argsort(keys.to_numpy(str))])

    estimator = f"'MLM', meanstructure = {to_r(model.endswith('~ 1'))}" if robust else "'ML'"
    r = f"""m <- lavaan::sem({to_r(model)}, d, estimator = {estimator})
    {FITTED}
    p <- subset(p, se > 0)
    p <- p[order(paste0(p$op, p$lhs, ' ', p$rhs), method = 'radix'), ]
    f <- as.list(lavaan::fitMeasures(m))
    list(lhs = p$lhs, estimate = p$est, std_error = p$se, std_all = p$std.all, df = f$df, chisq = f$chisq,
         chisq_scaled = if (f$df > 0) f$chisq.scaled, cfi = f$cfi, srmr = if (f$df > 0) f$srmr,
         cfi_scaled = if (f$df > 0) f$cfi.scaled, aic = f$aic, bic = f$bic)"""
    return Analysis(ours, r, LAVAAN_TOLERANCE, {"chisq": 1e-8})


def _add_groups_and_gaps(draw: Draw, *, gaps: bool) -> None:
    """Factors in two groups need more rows than most tables have."""
    draw.data = draw.data.iloc[draw.rng.integers(len(draw.data), size=draw.pick(200, 500))].reset_index(drop=True)
    draw.data["y"] += draw.rng.normal(size=len(draw.data))
    _add_items(draw)
    draw.data["half"] = draw.rng.choice(["one", "other"], len(draw.data))
    if gaps:
        for i in range(2, 7):
            draw.data[f"i{i}"] = draw.data[f"i{i}"].mask(draw.chance(0.7) & (draw.rng.random(len(draw.data)) < 0.08))


@kind
def cfa(draw: Draw) -> Analysis:
    model = draw.pick(*MODELS[5:], "f =~ i1 + i2 + i3; g =~ i4 + i5 + i6")
    estimator, missing = draw.pick("ML", "MLR"), draw.pick("listwise", "fiml")
    equal = draw.pick(None, None, [], ["loadings"], ["loadings", "intercepts"], ["loadings", "residuals"])
    grouping = {} if equal is None else {"group": "half", "equal": equal}
    _in_plain_units(draw)
    _add_groups_and_gaps(draw, gaps=True)

    def ours() -> dict:
        fit = li.cfa(model, draw.data, estimator=estimator, missing=missing, **grouping)
        return dict(fit.glance()) | dict(fit.tidy().query("std_error > 0 and op == '=~'"))

    groups = "" if equal is None else f", group = 'half', group.equal = {to_r(['', *equal])}"
    r = f"""m <- lavaan::cfa({to_r(model)}, d, estimator = '{estimator}', missing = '{missing}'{groups})
    {FITTED}
    p <- subset(p, se > 0 & op == '=~')
    f <- as.list(lavaan::fitMeasures(m))
    list(estimate = p$est, std_error = p$se, std_all = p$std.all, n = f$ntotal, df = f$df, chisq = f$chisq, cfi = f$cfi,
         chisq_scaled = f$chisq.scaled, cfi_robust = f$cfi.robust, srmr = f$srmr, aic = f$aic)"""
    return Analysis(ours, r, LAVAAN_TOLERANCE, {"chisq": 1e-6, "srmr": 1e-5})


@kind
def cfa_ordered(draw: Draw) -> Analysis:
    """Ratings whose polychoric correlations run from weak to very strong, with skewed thresholds."""
    n, noise = draw.pick(200, 500, 1500), draw.pick(0.25, 0.5, 1.2)
    first, other = draw.rng.normal(size=(2, n))
    ratings = {}
    for i, factor in enumerate([first] * 3 + [0.6 * first + 0.8 * other] * 3, 1):
        latent = draw.pick(1, 1, 1, -1) * factor + noise * draw.rng.normal(size=n)
        shares = np.linspace(0, 1, draw.pick(2, 3, 5, 7) + 1)[1:-1] ** draw.pick(1, 0.6, 1.5)
        ratings[f"i{i}"] = np.digitize(latent, np.quantile(latent, shares))
    draw.data = pd.DataFrame(ratings)
    model = "f =~ i1 + i2 + i3; g =~ i4 + i5 + i6"

    def ours() -> dict:
        fit = li.cfa(model, draw.data, ordered=list(ratings))
        return dict(fit.glance()) | dict(fit.tidy().query("std_error > 0 and op == '=~'"))

    r = f"""m <- lavaan::cfa({to_r(model)}, d, ordered = names(d), bad.marker.crit = 0)
    {FITTED}
    excuse_if(max(abs(lavaan::lavInspect(m, 'sampstat')$cov - diag(6))) > 0.985, "a polychoric correlation near 1")
    p <- subset(p, se > 0 & op == '=~')
    f <- as.list(lavaan::fitMeasures(m))
    list(estimate = p$est, std_error = p$se, df = f$df, chisq = f$chisq, chisq_scaled = f$chisq.scaled)"""
    return Analysis(ours, r, 1e-4, {"chisq": 1e-3, "chisq_scaled": 1e-3})


@kind
def invariance(draw: Draw) -> Analysis:
    model = "f =~ i1 + i2 + i3; g =~ i4 + i5 + i6"
    estimator, missing = draw.pick("ML", "MLR"), draw.pick("listwise", "fiml")
    partial = draw.pick([], ["i3 ~ 1"], ["f =~ i2", "i5 ~~ i5"])
    _add_groups_and_gaps(draw, gaps=draw.chance(0.5))
    r = f"""fits <- lapply(1:4, function(k) {{
      m <- lavaan::cfa({to_r(model)}, d, group = 'half', estimator = '{estimator}', missing = '{missing}',
        group.equal = c('', 'loadings', 'intercepts', 'residuals')[1:k], group.partial = {to_r(["", *partial])})
      {FITTED}
      m
    }})
    t <- do.call(lavaan::lavTestLRT, c(fits, list(model_names = letters[1:4])))
    list(df = t$Df, aic = t$AIC, chisq_change = t[['Chisq diff']])"""
    return Analysis(
        lambda: li.invariance(model, draw.data, group="half", estimator=estimator, missing=missing, partial=partial),
        r,
        LAVAAN_TOLERANCE,
    )


@kind
def mediate(draw: Draw) -> Analysis:
    _in_plain_units(draw)
    covariates = draw.pick([], ["k"], ["k", "trials"])
    rest = "".join(f" + {name}" for name in covariates)
    two = f"y ~ c*x + b*y2 + e*positive{rest}; y2 ~ a*x{rest}; positive ~ d*x{rest}"
    options, model, effects = draw.pick(
        ({"m": "y2"}, f"y2 ~ a*x{rest}; y ~ c*x + b*y2{rest}", ["a*b", "c + a*b"]),
        ({"m": ["y2", "positive"]}, f"{two}; y2 ~~ positive", ["a*b", "d*e", "a*b + d*e", "c + a*b + d*e"]),
        (
            {"m": ["y2", "positive"], "serial": True},
            f"{two} + s*y2",
            ["a*b", "d*e", "a*s*e", "a*b + d*e + a*s*e", "c + a*b + d*e + a*s*e"],
        ),
        (
            {"m": "y2", "moderator": "z", "at": [2]},
            f"y2 ~ a*x + z + i*x:z{rest}; y ~ c*x + b*y2{rest}",
            ["(a + 2*i)*b", "c + (a + 2*i)*b", "i*b"],
        ),
    )
    # Like PROCESS, mediate gives each equation its least-squares errors: divisor n - p, where lavaan has n.
    # Without a moderator, the total effect comes last and has the error of the regression without the mediators.
    regression = f"lm(y ~ x{rest}, d[lavaan::lavInspect(m, 'case.idx'), ])"
    total = "" if "moderator" in options else f"t$SE[nrow(t)] <- sqrt(vcov({regression})['x', 'x'])"
    r = f"""m <- lavaan::sem({to_r(model)}, d)
    {FITTED}
    p <- subset(p, op == '~'); n <- lavaan::nobs(m); widen <- sqrt(n / (n - 1 - c(table(p$lhs)[p$lhs])))[p$label != '']
    p <- subset(p, label != ''); V <- unclass(lavaan::vcov(m))[p$label, p$label] * outer(widen, widen)
    t <- do.call(rbind, lapply({to_r(["c", *effects])}, function(g) car::deltaMethod(setNames(p$est, p$label), g, V)))
    {total}
    list(estimate = t$Estimate, std_error = t$SE)"""
    return Analysis(
        lambda: li.mediate(draw.data, x="x", y="y", covariates=covariates, interval="sobel", **options),
        r,
        LAVAAN_TOLERANCE,
    )

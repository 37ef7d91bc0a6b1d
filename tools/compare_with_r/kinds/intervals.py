"""Intervals that are not Wald's: profile likelihood, Firth's penalty, the bootstrap, and regions under FDR control."""

import warnings
from typing import Any
from unittest import mock

import fits
import numpy as np
from cases import Analysis, Draw, kind, to_r

import lineal as li
from lineal.analysis.validation import bootstrap as bootstrap_module
from lineal.numerics.distributions.resampling import drawn_counts

FULL_RANK = ("x + z", "a + b", "log(z) + b + x", "poly(k, 2) + b", "x * b", "z * b + a")
REPLICATES = 199  # The 2.5% and 97.5% points are then order statistics, which need no interpolation.
# Says whether, at one of logistf's limits, a general optimiser finds a higher penalised likelihood than logistf did.
OTHER_PEAK = """other_peak <- function(m, X, y, w) {
      objective <- function(b) {
        eta <- c(X %*% b)
        -2 * sum(w * plogis(eta * (2 * y - 1), log.p = TRUE)) -
          determinant(crossprod(X * sqrt(w * dlogis(eta))))$modulus
      }
      set.seed(1)
      least <- function(j, b) {
        held <- function(others) min(objective(append(others, b, j - 1)), 1e10)
        min(replicate(8, optim(coef(m)[-j] + rnorm(ncol(X) - 1, sd = 3), held, method = 'BFGS')$value))
      }
      nrow(X) < 200 && min(mapply(least, seq_len(ncol(X)), c(m$ci.lower, m$ci.upper))) <
        objective(coef(m)) + qchisq(.95, 1) - 1e-3
    }"""


@kind
def profile(draw: Draw) -> Analysis:
    """R's `confint` interpolates a spline, so each limit is refined by refitting in R."""
    r = """X <- model.matrix(m); o <- if (is.null(m$offset)) 0 else m$offset
    excuse_if(anyNA(coef(m)), "R does not profile a fit with aliased columns")
    rise <- function(j, b) {
      others <- coef(m)[-j] + V[-j, j] / V[j, j] * (b - coef(m)[j])
      f <- glm.fit(X[, -j, drop = FALSE], m$y, m$prior.weights, others, offset = o + b * X[, j], family = family(m),
                   control = list(epsilon = 1e-13, maxit = 500))
      excuse_if(!f$converged || f$boundary, "a refit of R's profile did not converge")
      (f$deviance - deviance(m)) / summary(m)$dispersion - qchisq(.95, 1)
    }
    rough <- matrix(confint(m), ncol = 2); excuse_if(anyNA(rough), "R's profile does not reach the limit")
    limit <- function(j, side) {
      reach <- rough[j, side] - coef(m)[j]
      uniroot(function(b) rise(j, b), sort(coef(m)[j] + reach * c(.95, 1.05)), tol = abs(reach) * 1e-9)$root
    }
    list(std_error = sqrt(diag(V)), conf_low = sapply(seq_len(ncol(X)), limit, 1),
         conf_high = sapply(seq_len(ncol(X)), limit, 2))"""
    model = fits.generalised(draw, (*FULL_RANK, "x + offset(z / 9)"), robust=False)
    return model.then(lambda fit: fit.tidy(interval="profile"), r)


@kind
def firth(draw: Draw) -> Analysis:
    formula, weights = f"event ~ {draw.pick(*FULL_RANK)}", draw.pick(None, None, "trials")
    if draw.chance(0.4):
        draw.data.loc[draw.data["b"] == "Yes", "event"] = 0  # This separates the response.
    draw.data["x"] = (draw.data["x"] - draw.data["x"].mean()) / draw.data["x"].std()  # logistf's steps are absolute.
    draw.data = draw.data.dropna()

    def ours() -> dict:
        fit = li.glm(formula, draw.data, family="binomial", method="firth", weights=weights)
        return fit.tidy(interval="profile")

    r = f"""{OTHER_PEAK}
    loadNamespace('logistf')  # It loads a method for formulas that breaks oneway.test in later cases.
    registerS3method('as.character', 'formula', function(x, ...) as.character(unclass(x)))
    excuse_if(anyNA(coef(lm({formula}, d))), "logistf does not take aliased columns")
    m <- logistf::logistf({formula}, d, {"weights = trials," if weights else ""}
                          control = logistf::logistf.control(1000, lconv = 1e-12, gconv = 1e-9, xconv = 1e-9),
                          plcontrol = logistf::logistpl.control(2000, lconv = 1e-10, xconv = 1e-9))
    excuse_if(max(m$iter) >= 1000 || max(m$pl.iter) >= 2000, "logistf did not converge")
    # logistf's errors count the penalty's pseudo-observations as data. lineal's are from Fisher's information.
    X <- model.matrix({formula}, d) * sqrt({"d$trials" if weights else 1} * m$predict * (1 - m$predict))
    excuse_if(other_peak(m, model.matrix({formula}, d), d$event, {"d$trials" if weights else 1}),
              "logistf's profile stops on the lower of two peaks")
    list(estimate = coef(m), std_error = sqrt(diag(solve(crossprod(X)))), conf_low = m$ci.lower,
         conf_high = m$ci.upper)"""
    return Analysis(ours, r, 1e-5)


def _recorded_bootstrap(fit: Any, **options: Any) -> tuple[Any, np.ndarray]:
    """Return a bootstrap, and the number of times that each replicate drew each unit."""
    batches = []

    def recorded(*arguments: Any) -> np.ndarray:
        batches.append(drawn_counts(*arguments))
        return batches[-1]

    with mock.patch.object(bootstrap_module, "drawn_counts", recorded):
        result = li.bootstrap(fit, n=REPLICATES, seed=1, **options)
    return result, np.concatenate(batches).astype(int)


@kind
def bootstrap(draw: Draw) -> Analysis:
    """R refits lineal's resamples, and boot.ci gives the ranks of the limits among the replicates."""
    right, interval = draw.pick("x + z", "log(z) + b + x", "poly(k, 2) + z", "z * b"), draw.pick("percentile", "bca")
    response, family = draw.pick(("y", "gaussian"), ("y", "gaussian"), ("count", "poisson"))
    cluster, weights = draw.pick(None, None, "site"), draw.pick(None, "trials")
    formula = f"{response} ~ {right}"
    options = {"weights": weights, "cluster": cluster, "vcov": "HC0" if cluster else None}
    draw.data = draw.data.dropna()

    def run() -> tuple[Any, np.ndarray]:
        if family == "gaussian":
            return _recorded_bootstrap(li.lm(formula, draw.data, **options), interval=interval)
        return _recorded_bootstrap(li.glm(formula, draw.data, family=family, **options), interval=interval)

    def ours() -> dict:
        result, _ = run()
        table = result.tidy()
        ordered = np.sort(result.replicates.to_numpy(), axis=0).T
        ranks = np.arange(1, ordered.shape[1] + 1)
        for side in ("low", "high"):
            table[f"rank_{side}"] = [
                np.interp(*pair, ranks) for pair in zip(table[f"conf_{side}"], ordered, strict=True)
            ]
        return table

    try:
        with warnings.catch_warnings(action="ignore", category=li.LinealWarning):
            counts = run()[1].ravel().tolist()
    except li.LinealError:
        return Analysis(ours, "stop('there are no resamples to refit')")
    r = f"""m <- glm({formula}, {family}, d, weights = {weights or "NULL"}, method = tight_fit); X <- model.matrix(m)
    if (family(m)$family == 'poisson') excuse_unless_finite(m)
    fitted_model(m)
    excuse_if(anyNA(coef(m)), "an aliased column has no replicates")
    unit <- {"match(d$site, sort(unique(d$site)))" if cluster else "seq_len(nrow(d))"}
    refit <- function(k) {{
      f <- tight_fit(X, m$y, m$prior.weights * k[unit], family = family(m))
      excuse_if(family(m)$family == 'poisson' && min(fitted(f)[k[unit] > 0]) < 1e-7, "a replicate is at separation")
      coef(f)
    }}
    counts <- scan(text = '{" ".join(map(str, counts))}', quiet = TRUE)
    t <- na.omit(t(apply(matrix(counts, {REPLICATES}, byrow = TRUE), 1, refit)))
    excuse_if(any(apply(t, 2, function(b) min(diff(sort(b))) < 1e-9 * sd(b))), "tied replicates have no one rank")
    left_out <- t(apply(1 - diag(max(unit)), 1, refit))
    excuse_if(anyNA(left_out), "a unit cannot be left out")
    ranks <- sapply(seq_len(ncol(X)), function(j) {{
      b <- structure(list(t0 = coef(m)[j], t = t[, j, drop = FALSE], R = nrow(t), sim = 'ordinary',
                          call = quote(boot())), class = 'boot', boot_type = 'boot')
      boot::boot.ci(b, type = '{"bca" if interval == "bca" else "perc"}',
                    L = mean(left_out[, j]) - left_out[, j])[[4]][2:3]
    }})
    ranks <- pmin(pmax(ranks, 1), nrow(t))
    list(std_error = apply(t, 2, sd), estimate = coef(m), bias = colMeans(t) - coef(m), rank_low = ranks[1, ],
         rank_high = ranks[2, ])"""
    return Analysis(ours, r, 1e-7, {"rank_low": 0.0051, "rank_high": 0.0051})  # boot rounds ranks to two decimals.


@kind
def fdr_regions(draw: Draw) -> Analysis:
    """The oracle is `p.adjust` on the slope's p-values along the moderator. The bounds then have a closed form."""
    r = """b <- coef(m)[c('x', 'x:z')]; W <- V[names(b), names(b)]
    z <- seq(min(model.frame(m)$z), max(model.frame(m)$z), length.out = 1001)
    t <- (b[1] + b[2] * z) / sqrt(W[1, 1] + 2 * W[1, 2] * z + W[2, 2] * z^2)
    alpha <- .05 * max(1, sum(p.adjust(2 * pt(-abs(t), df), 'BH') <= .05)) / 1001
    j <- interactions::johnson_neyman(m, x, z, vmat = V, df = if (is.finite(df)) df else 'normal', alpha = alpha,
                                      plot = FALSE)
    list(bound = sort(j$bounds[is.finite(j$bounds)]))"""

    def ours(fit: Any) -> dict:
        return {"bound": li.johnson_neyman(fit, "x", by="z", adjust="fdr").tidy()["bound"].dropna()}

    models = draw.pick(fits.linear, fits.generalised)
    options = {"weights": (None, "w")} if models is fits.linear else {}
    return models(draw, ("x * z", "x * z + a", "x * z + u + b"), **options).then(ours, r)


@kind
def moderated_mediation(draw: Draw) -> Analysis:
    """Each equation is fitted by `lm`, and car's delta method gives the errors of the conditional effects."""
    stages = draw.pick(["first"], ["second"], ["first", "second"], ["first", "direct"], ["first", "second", "direct"])
    moderator, covariates = draw.pick("z", "b"), draw.pick([], ["k"])
    for name in ("x", "y", "y2"):
        draw.data[name] = (draw.data[name] - draw.data[name].mean()) / draw.data[name].std() + 1
    rest = "".join(f" + {name}" for name in covariates)
    first = "x * v" if "first" in stages else "x"
    second = " + ".join(["x * v" if "direct" in stages else "x", "y2 * v" if "second" in stages else "y2"])
    at = [1, 4] if moderator == "z" else None
    effects = []
    for value in at or [0, 1]:
        direct, indirect = f"(c + {value} * ci)", f"(a + {value} * ai) * (b + {value} * bi)"
        effects += [direct, indirect, f"{direct} + {indirect}"]
    if moderator == "b" or not {"first", "second"} <= set(stages):
        effects.append("(a + ai) * (b + bi) - a * b")
    r = f"""d <- na.omit(d[{to_r(["x", "y", "y2", moderator, *covariates])}])
    d$v <- {"d$z" if moderator == "z" else "as.numeric(d$b == 'Yes')"}
    m1 <- fitted_model(lm(y2 ~ {first}{rest}, d)); m2 <- fitted_model(lm(y ~ {second}{rest}, d))
    if (anyNA(c(coef(m1), coef(m2)))) stop("aliased")
    slopes <- function(m, wanted) {{
      terms <- sub('^v:(.*)', '\\\\1:v', names(coef(m)))
      L <- outer(wanted, terms, '==') * 1
      list(b = drop(L %*% coef(m)), V = L %*% vcov(m) %*% t(L))
    }}
    p1 <- slopes(m1, c(a = 'x', ai = 'x:v')); p2 <- slopes(m2, c(c = 'x', ci = 'x:v', b = 'y2', bi = 'y2:v'))
    V <- as.matrix(Matrix::bdiag(p1$V, p2$V))
    t <- do.call(rbind, lapply({to_r(effects)}, function(g) car::deltaMethod(c(p1$b, p2$b), g, V)))
    if ({to_r(stages == ["first", "direct"])}) {{  # As in PROCESS, the total effect then has a regression of its own.
      L <- cbind(1, {to_r(at or [0, 1])}); total <- slopes(lm(y ~ x * v{rest}, d), c('x', 'x:v'))
      t$SE[c(3, 6)] <- sqrt(diag(L %*% total$V %*% t(L)))
    }}
    list(estimate = t$Estimate, std_error = t$SE)"""
    options = {"covariates": covariates, "moderator": moderator, "stage": stages, "at": at, "interval": "sobel"}
    return Analysis(lambda: li.mediate(draw.data, x="x", m="y2", y="y", **options), r, 1e-7)

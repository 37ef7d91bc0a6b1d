"""Ordinal and multinomial fits, their tests of terms and their probabilities."""

from functools import partial

import fits
import numpy as np
import pandas as pd
from cases import Analysis, Draw, kind

import lineal as li

# clm and multinom give aliased columns no special care, and poly() learns from other rows in a refit.
RIGHTS = ("x + z", "x + u + a", "b + c", "log(z) + b + x", "poly(k, 2) + b", "x * b", "x * z + b", "x + I(x^2)", "1")

# R fits orthonormal columns, on which its searches are accurate, and the answer is turned back.
ORTHONORMAL = """frame <- model.frame(f, d, weights = weight, drop.unused.levels = TRUE)
X <- model.matrix(f, frame); w <- model.weights(frame); y <- droplevels(factor(model.response(frame))[w > 0])
offset <- (if (is.null(model.offset(frame))) 0 * w else model.offset(frame))[w > 0]
X <- X[w > 0, , drop = FALSE]; w <- w[w > 0]; current$condition <- kappa(scale(X, FALSE), exact = TRUE)
excuse_if(nlevels(y) < 3, "lineal leaves two categories to the binomial family")
excuse_if(qr(X, 1e-10)$rank < ncol(X), "aliased columns, which these packages do not mark")
back <- solve(qr.R(qr(X, 1e-10)), tol = 0) * sqrt(nrow(X)); back[, 1] <- back[, 1] / back[1, 1]; Q <- X %*% back
"""
ORDINAL = """deviance_of <- function(Q) {
  m <<- if (ncol(Q) > 1) ordinal::clm(y ~ Q[, -1] + offset(offset), weights = w, link = link, gradTol = 1e-10)
        else ordinal::clm(y ~ offset(offset), weights = w, link = link, gradTol = 1e-10)
  -2 * m$logLik
}
deviance <- deviance_of(Q); k <- nlevels(y) - 1
excuse_if(anyNA(m$vcov) || max(diag(m$vcov)) > 1e4, "separation: no finite estimate")
turn <- diag(length(coef(m))); slopes <- seq_len(ncol(X) - 1) + k
turn[slopes, slopes] <- back[-1, -1]; turn[1:k, slopes] <- rep(-back[1, -1], each = k)
"""
MULTINOMIAL = """deviance_of <- function(Q) {
  m <<- nnet::multinom(y ~ 0 + Q, weights = w, reltol = 1e-16, abstol = 0, maxit = 1e4, Hess = TRUE, trace = FALSE)
  m$deviance
}
deviance <- deviance_of(Q); k <- nlevels(y) - 1
excuse_if(min(eigen(m$Hessian)$values) < 1e-4, "separation: no finite estimate")
turn <- diag(k) %x% back
"""


def model(draw: Draw, family: str) -> fits.Model:
    data = draw.data
    noisy = data["y"].rank(pct=True) + draw.rng.normal(scale=0.2, size=len(data))
    data["rating"] = pd.cut(noisy, draw.pick(3, 3, 4, 6), labels=False) * 2
    weight = draw.pick(None, None, "k", "w0")
    data["weight"] = np.ones(len(data)) if weight is None else data[weight]
    is_ordinal = family == "ordinal"
    formula = f"rating ~ {draw.pick(*RIGHTS, 'x + offset(z / 9)' if is_ordinal else 'z')}"
    link = draw.pick("logit", "probit", "cloglog") if is_ordinal else "logit"
    r = f"f <- {formula}; link <- '{link}'\n{ORTHONORMAL}{ORDINAL if is_ordinal else MULTINOMIAL}"
    # multinom searches without second derivatives.
    return fits.Model(
        partial(li.glm, formula, data, family=family, link=link, weights=weight), r, 1e-7 if is_ordinal else 1e-5
    )


def coefficients(draw: Draw, family: str) -> Analysis:
    r = """c(wald_table(drop(turn %*% c(t(coef(m)))), sqrt(diag(turn %*% vcov(m) %*% t(turn))), Inf),
      log_lik = -deviance / 2, aic = AIC(m))"""
    return model(draw, family).then(lambda fit: dict(fit.glance()) | dict(fit.tidy()), r)


@kind
def ordinal(draw: Draw) -> Analysis:
    return coefficients(draw, "ordinal")


@kind
def multinomial(draw: Draw) -> Analysis:
    return coefficients(draw, "multinomial")


@kind
def categorical_anova(draw: Draw) -> Analysis:
    r = """assign <- attr(model.matrix(f, frame), "assign"); excuse_if(max(assign) == 0, "no terms")
    list(statistic = -diff(sapply(0:max(assign), function(j) deviance_of(Q[, assign <= j, drop = FALSE]))))"""
    return model(draw, draw.pick("ordinal", "multinomial")).then(li.anova, r)


@kind
def categorical_fitted(draw: Draw) -> Analysis:
    def ours(fit) -> dict:
        weights = draw.data["weight"][fit.fitted.index]
        return {"probability": fit.fitted[weights > 0]}

    r = "p <- fitted(m); list(probability = if (is.matrix(p)) p[cbind(seq_along(y), as.integer(y))] else p)"
    return model(draw, draw.pick("ordinal", "multinomial")).then(ours, r)

"""Average marginal effects, against their definition in R.

marginaleffects takes one difference for a slope and another for its gradient, which leaves too few digits on awkward
data. Here a central difference of the design is exact, as the models are at most quadratic in x, and the others are
extrapolated.
"""

import fits
from cases import Analysis, Draw, kind, to_r

import lineal as li

RIGHT_SIDES = (
    "x + z + a",
    "x * a + log(z)",
    "x * z * b + a",
    "poly(x, 2) + a * c + sqrt(z)",
    "scale(x) * a + splines::ns(z, 2)",
    "0 + a / x + z + offset(z / 9)",
    "x + z + k + I(z + k) + a",
)
DEFINITION = """
used <- rows_used(m, d)
weight <- if (inherits(m, 'glm')) m$prior.weights else if (is.null(weights(m))) rep(1, nrow(used)) else weights(m)
excuse_if(!setequal(used$a, used$a[weight > 0]), 'a level has only zero weights')
used <- used[weight > 0, ]; weight <- weight[weight > 0]
right <- delete.response(terms(m))
columns <- function(rows) {
  frame <- model.frame(right, rows, xlev = m$xlevels)
  cbind(model.matrix(right, frame), if (is.null(model.offset(frame))) 0 else model.offset(frame))
}
moved <- function(step) columns(replace(used, name, used[[name]] + step))
known <- c(!is.na(coef(m)), FALSE)
beta <- c(replace(coef(m), is.na(coef(m)), 0), 1)
link <- family(m)
X <- columns(used)
if (name == 'a') {
  sides <- lapply(m$xlevels$a, function(level) columns(replace(used, 'a', level)))
} else {
  h <- if (name == 'x') sd(used$x) else 1e-3
  D <- (8 * (moved(h) - moved(-h)) - (moved(2 * h) - moved(-2 * h))) / (12 * h)
}
groups <- if (by) split(seq_along(weight), used$b) else list(seq_along(weight))
average <- function(values) sapply(groups, function(i) weighted.mean(values[i], weight[i]))
effects <- function(beta) {
  if (name != 'a') {
    slope <- average(link$mu.eta(X %*% beta) * D %*% beta)
    return(if (ratio) slope / average(link$linkinv(X %*% beta)) else slope)
  }
  means <- lapply(sides, function(side) (if (ratio) log else identity)(average(link$linkinv(side %*% beta))))
  unlist(lapply(means[-1], `-`, means[[1]]))
}
# The steps are along orthonormal columns, each as long as a standard error under the model's own covariance.
steps <- backsolve(qr.R(m$qr)[1:m$rank, 1:m$rank], diag(m$rank)) * sigma(m)
excuse_if(ratio && !inherits(m, 'glm') && min(fitted(m)) <= 0, 'ratios are for positive means')
along <- numDeriv::jacobian(function(u) effects(replace(beta, known, beta[known] + steps %*% u)), numeric(m$rank),
                            method.args = list(eps = 0.02))
gradient <- along %*% qr.R(m$qr)[1:m$rank, 1:m$rank] / sigma(m)
estimate <- effects(beta)
if (!all(head(known, -1))) {
  # An effect is estimable if it stays the same along the changes that leave every fitted value as it is.
  for (j in which(is.na(coef(m)))) {
    change <- replace(replace(0 * beta, known, -qr.coef(qr(X[, known], tol = 1e-11), X[, j])), j, 1)
    shifted <- effects(beta + change * sigma(m) / max(abs(X[, j]), 1) / 10)
    estimate[!(abs(shifted - estimate) < 1e-6 * sqrt(rowSums(along^2)))] <- NA
  }
}
found <- wald_table(estimate, sqrt(rowSums(gradient %*% V * gradient)) + 0 * estimate, df)
current$condition <- max(current$condition, 1 / rcond(cov2cor(vcov(m, complete = FALSE))))
if (ratio) list(estimate = exp(estimate), statistic = estimate / found$std_error) else found
"""


@kind
def marginal_effects(draw: Draw) -> Analysis:
    name = draw.pick("x", "z", "a")
    by = draw.chance(0.3)
    ratio = name != "x" and draw.chance(0.3)
    model = draw.pick(fits.linear, fits.generalised, fits.generalised)(draw, RIGHT_SIDES)
    options = {"by": "b" if by else None, "compare": "ratio" if ratio else "difference"}
    r = f"name <- {to_r(name)}; by <- {to_r(by)}; ratio <- {to_r(ratio)}{DEFINITION}"
    return model.then(lambda fit: li.marginal_effects(fit, name, **options), r, tolerance=2e-6)

# What the kinds' R code has in common. Columns take lineal's names.
current <- new.env()
# emmeans drops entries that are small to this many digits, and takes a row for estimable if it nearly is.
options(digits = 15, emmeans = list(estble.tol = 1e-16))

# Sets a case aside where R is wrong or lineal differs by design. The reason is counted in the summary.
excuse_if <- function(condition, reason) if (isTRUE(condition)) stop(errorCondition(reason, class = "excuse"))

# Notes the condition number of the unit-length columns, which bounds R's precision.
fitted_model <- function(m) {
  excuse_if(df.residual(m) < 1 || any(deviance(m) < 1e-24 * colSums(as.matrix(fitted(m))^2)), "an exact fit has only rounding error to compare")
  R <- qr.R(m$qr)[seq_len(m$rank), seq_len(m$rank), drop = FALSE]
  current$condition <- max(current$condition, kappa(sweep(R, 2, sqrt(colSums(R^2)), "/"), exact = TRUE))
  m
}

# glm() ties its rank tolerance to its convergence tolerance, so a tight fit must be spared the aliased columns.
tight_fit <- function(x, y, weights = NULL, start = NULL, control = NULL, ...) {
  fit <- glm.fit(x, y, weights = weights, control = list(epsilon = 1e-8, maxit = 200), ...)
  kept <- !is.na(fit$coefficients)
  if (!any(kept)) return(fit)
  best <- glm.fit(x[, kept, drop = FALSE], y, weights, fit$coefficients[kept], control = list(epsilon = 1e-15, maxit = 200), ...)
  glm.fit(x, y, weights, replace(numeric(ncol(x)), kept, best$coefficients), control = list(epsilon = 1e-8), ...)
}
settled_glm <- function(...) {
  call <- match.call(glm)
  call[[1]] <- quote(glm)
  call$method <- quote(tight_fit)
  m <- eval(call, globalenv())
  excuse_unless_finite(m)
  fitted_model(m)
}
excuse_unless_finite <- function(m) {
  mu <- fitted(m)[m$prior.weights > 0]
  excuse_if(min(mu) < 1e-7 || grepl("binomial$", family(m)$family) && max(mu) > 1 - 1e-7, "separation: no finite estimate")
  excuse_if(!m$converged, "R's glm did not converge")
}

test_df <- function(m) if (inherits(m, "glm") && !grepl("^(quasi|Gamma|gaussian)", family(m)$family)) Inf else df.residual(m)
rows_used <- function(m, d) d[rownames(model.frame(m)), ]
counted <- function(m) if (is.null(weights(m))) rep(TRUE, nrow(model.frame(m))) else weights(m) > 0

# sandwich counts rows of zero weight in some factors and not in others, so it gets a fit without them.
without_zero_weights <- function(m, d) {
  if (all(counted(m))) return(m)
  call <- m$call
  call$subset <- rownames(d) %in% rownames(model.frame(m))[counted(m)]
  refit <- eval(call, globalenv())
  excuse_if(!identical(names(coef(refit)), names(coef(m))), "a level has only zero weights, which sandwich miscounts")
  refit
}
robust <- function(m, d, type) {
  m <- without_zero_weights(m, d)
  if (type %in% c("HC2", "HC3") && max(hatvalues(m)) > 1 - 1e-10) stop("leverage 1")
  usable(sandwich::vcovHC(m, type), m)
}
clustered <- function(m, d, type) {
  m <- without_zero_weights(m, d)
  site <- rows_used(m, d)$site
  V <- usable(sandwich::vcovCL(m, site, type), m)
  structure(V, df = if (is.finite(test_df(m))) length(unique(site)) - 1 else Inf)
}
# A sandwich multiplies out (X'X)^-1, which squares the condition number.
usable <- function(V, m) {
  current$sandwich <- TRUE
  current$condition <- current$condition^2
  excuse_if(min(diag(V) / diag(vcov(m, complete = FALSE))) < 1e-10, "a robust variance is zero but for rounding")
  V
}
require_full_rank <- function(V) {
  excuse_if(rcond(cov2cor(V)) < 1e-13, "the covariance is singular to rounding, so R's Wald tests are noise")
  current$condition <- max(current$condition, 1 / rcond(cov2cor(V)))
}

wald_table <- function(estimate, error, df) {
  reach <- qt(.975, df) * error
  list(estimate = estimate, std_error = error, p_value = 2 * pt(-abs(estimate / error), df),
       conf_low = estimate - reach, conf_high = estimate + reach)
}
coefficient_table <- function(m, V, df) {
  c(list(term = names(coef(m))), wald_table(coef(m), sqrt(diag(V))[names(coef(m))], df))
}

anova_table <- function(t) {
  t <- t[!rownames(t) %in% c("(Intercept)", "NULL", "Residuals"), ]
  column <- function(pattern) if (any(found <- grepl(pattern, names(t)))) t[[which(found)[1]]]
  list(term = rownames(t), df = t$Df, statistic = column("^F|Chisq$"), p_value = column("^Pr"))
}

grid_table <- function(grid) {
  s <- summary(grid, infer = TRUE)
  if (current$sandwich && !all(is.na(s$SE))) {
    excuse_if(any(is.nan(s$SE)), "a robust variance is zero but for rounding")
    # A sandwich's error is relative to the largest variance, so a small one has fewer digits.
    current$condition <- current$condition * (max(s$SE, na.rm = TRUE) / min(s$SE, na.rm = TRUE))^2
  }
  limits <- attr(s, "clNames")
  list(estimate = s[[attr(s, "estName")]], std_error = s$SE, conf_low = s[[limits[1]]], conf_high = s[[limits[2]]],
       p_value = if (!is.null(s$contrast)) s$p.value)
}
# lineal treats no factor as nested unless asked, and holds every numeric variable at its mean.
grid_of <- function(m, V, df, ...) {
  require_plain_units(m)
  emmeans::ref_grid(m, vcov. = V, df = df, nesting = NULL, cov.keep = character(), ...)
}
require_plain_units <- function(m) {
  x <- model.frame(m)$x
  odd <- !is.null(x) && (abs(log10(sd(x))) > 2 || abs(mean(x)) > 30 * sd(x))
  excuse_if(odd && anyNA(coef(m)), "what emmeans takes for estimable depends on a covariate's units")
}

test_row <- function(t, estimate = NULL) {
  list(estimate = estimate, statistic = t$statistic, df = t$parameter[1], p_value = t$p.value,
       conf_low = t$conf.int[1], conf_high = t$conf.int[2])
}

# emmeans lists reversed pairs by their later level; lineal, like TukeyHSD, by their earlier one.
pair_order <- function(e) {
  k <- length(e@levels$a)
  within <- order(col(diag(k))[upper.tri(diag(k))] + k * row(diag(k))[upper.tri(diag(k))])
  c(outer(within, length(within) * (seq_len(nrow(e@grid) / k) - 1), "+"))
}
require_tukey_precision <- function(df) excuse_if(df < 5, "R's ptukey loses digits on few degrees of freedom")

# Ordinal and multinomial fits, and their cells of the table in docs/models.md.
d <<- transform(survey, rating = ordered(findInterval(y, c(9, 12, 15))), choice = factor(e))
clm <- ordinal::clm
multinom <- function(f, ...) eval.parent(substitute(nnet::multinom(f, d, reltol = 1e-16, maxit = 1e4, Hess = TRUE, trace = FALSE, ...)))
estimates <- function(m, V = vcov(m)) list(estimate = c(t(coef(m))), std_error = sqrt(diag(V)))
likelihood <- function(m, null, n) list(log_lik = logLik(m), aic = AIC(m), bic = AIC(m, k = log(n)),
  statistic = 2 * (logLik(m) - logLik(null)), r2_mcfadden = 1 - logLik(m) / logLik(null),
  r2_nagelkerke = expm1(2 * (logLik(null) - logLik(m)) / n) / expm1(2 * logLik(null) / n))
grid_table <- function(grid) with(list(s = summary(grid)), list(estimate = s[[attr(s, "estName")]], std_error = s$SE))

for (link in c("logit", "probit", "cloglog")) {
  m <- clm(rating ~ x + a * b + offset(z / 9), data = d, weights = k, link = link, gradTol = 1e-10)
  keep(paste("tidy", link), c(list(term = names(coef(m))), estimates(m)))
  keep(paste("glance", link), likelihood(m, update(m, . ~ offset(z / 9)), sum(d$k)))
  p <- predict(m, d[1:3, c("x", "a", "b", "z")], interval = TRUE, se.fit = TRUE)
  keep(paste("predict", link), lapply(list(estimate = p$fit, std_error = p$se.fit, conf_low = p$lwr, conf_high = p$upr), t))
}
m <- clm(rating ~ x + a + b, data = d, gradTol = 1e-10)
limits <- confint(profile(m, nsteps = 40, control = list(gradTol = 1e-10)))
keep("profile", list(conf_low = limits[, 1], conf_high = limits[, 2]))
keep("nested ordinal", list(statistic = anova(clm(rating ~ x, data = d), m)$LR.stat))
keep("probabilities ordinal", grid_table(emmeans::emmeans(m, ~ a | rating, mode = "prob")))
keep("differences ordinal", grid_table(pairs(emmeans::emmeans(m, ~ a | rating, mode = "prob"), reverse = TRUE)))
n <- multinom(relevel(choice, "q") ~ x + b + flag, weights = w)
keep("tidy multinomial", estimates(n))
keep("glance multinomial", likelihood(n, multinom(choice ~ 1, weights = w), sum(d$w)))
n <- multinom(choice ~ x + b + flag)
keep("nested multinomial", list(statistic = c(NA, deviance(multinom(choice ~ x)) - deviance(n))))
keep("probabilities multinomial", grid_table(emmeans::emmeans(n, ~ b | choice, weights = "proportional")))

# The sandwiches and score tests, from their definitions and numerical derivatives of the probabilities.
cumulative <- function(theta, X, Z = NULL) {
  limits <- outer(-drop(X %*% theta[3 + seq_len(ncol(X))]), theta[1:3], "+")
  if (!is.null(Z)) limits <- limits + Z %*% cbind(0, matrix(tail(theta, 2 * ncol(Z)), ncol(Z)))
  t(apply(cbind(0, plogis(limits), 1), 1, diff))
}
softmax <- function(theta, X) prop.table(exp(cbind(0, X %*% matrix(theta, ncol(X)))), 1)
working <- function(probabilities, theta, y) {
  p <- c(probabilities(theta))
  list(design = numDeriv::jacobian(function(t) c(probabilities(t)), theta) / sqrt(p),
       residual = (c(outer(as.integer(y), seq_len(nlevels(y)), "==")) - p) / sqrt(p))
}
sandwich_errors <- function(rows, groups, power, bread = solve(crossprod(rows$design))) {
  basis <- qr.Q(qr(rows$design))
  scores <- sapply(split(seq_along(rows$residual), groups), function(i) {
    e <- eigen(diag(length(i)) - tcrossprod(basis[i, ]), TRUE)
    crossprod(rows$design[i, ], e$vectors %*% (e$values^-power * crossprod(e$vectors, rows$residual[i])))
  })
  sqrt(rowSums((bread %*% scores)^2))
}
X <- model.matrix(~ x + a + b, d)[, -1]
fitted_rows <- list(ordinal = working(function(t) cumulative(t, X), coef(m), d$rating),
                    multinomial = working(function(t) softmax(t, model.matrix(~ x + b + flag, d)), c(t(coef(n))), d$choice))
for (family in names(fitted_rows)) {
  rows <- fitted_rows[[family]]
  bread <- vcov(if (family == "ordinal") m else n)
  keep(paste("errors HC0", family), list(std_error = sandwich_errors(rows, seq_len(nrow(d)), 0, bread)))
  keep(paste("errors HC2", family), list(std_error = sandwich_errors(rows, seq_len(nrow(d)), 0.5)))
  keep(paste("errors HC3", family), list(std_error = sandwich_errors(rows, seq_len(nrow(d)), 1)))
  keep(paste("errors CR2", family), list(std_error = sandwich_errors(rows, d$site, 0.5)))
}
keep("clustered ordinal", list(std_error = sqrt(diag(sandwich::vcovCL(m, d$site, type = "HC0")))))
keep("parallel", list(statistic = sapply(list(1, 2:3, 4), function(j) {
  rows <- working(function(t) cumulative(t, X, X[, j, drop = FALSE]), c(coef(m), numeric(2 * length(j))), d$rating)
  sum(qr.fitted(qr(rows$design), rows$residual)^2)
})))

# The table of models. Each search is on orthonormal columns, where it is accurate.
d$choice <<- cut(d$y2, c(-Inf, 4.3, 5.7, Inf))
right <- "x * z + a + I(z^2)"
X <- model.matrix(reformulate(right), d)
deviance_without <- function(family, dropped) {
  Q <<- qr.Q(qr(X[, setdiff(colnames(X), dropped)])) * 10
  -2 * c(logLik(if (family == "ordinal") clm(rating ~ Q[, -1], data = d) else multinom(choice ~ 0 + Q)))
}
m <- clm(rating ~ x * z + a + I(z^2), data = d, gradTol = 1e-10)
back <- solve(qr.R(qr(X))) * 10
Q <<- X %*% back
n <- multinom(choice ~ 0 + Q)
turn <- diag(2) %x% back
short <- c("i", "x", "z", "a1", "a2", "zz", "xz")
fits <- list(ordinal = list(b = setNames(coef(m), c("t1", "t2", "t3", short[-1])), V = vcov(m), slopes = list(4, 5, 6:7, 8, 9)),
             multinomial = list(b = setNames(drop(turn %*% c(t(coef(n)))), c(short, paste0(short, "2nd"))), V = turn %*% vcov(n) %*% t(turn),
                                slopes = lapply(list(2, 3, 4:5, 6, 7), function(j) c(j, j + 7))))
for (family in names(fits)) {
  keep_as <- function(analysis, value) keep(paste0("glm, ", family, " ", analysis), value)
  b <- fits[[family]]$b
  V <- `dimnames<-`(fits[[family]]$V, list(names(b), names(b)))
  delta <- function(...) with(do.call(rbind, lapply(c(...), function(text) car::deltaMethod(b, text, V))), list(estimate = Estimate, std_error = SE))
  keep_as("table", list(estimate = b, std_error = sqrt(diag(V))))
  keep_as("anova", list(statistic = sapply(c("I(z^2)", "x:z"), deviance_without, family = family) - deviance_without(family, NULL)))
  keep_as("hypothesis", list(statistic = with(delta("x - z"), (estimate / std_error)^2)))
  all_slopes <- unlist(fits[[family]]$slopes)
  keep_as("vif", list(vif = sapply(fits[[family]]$slopes, function(j) {
    others <- setdiff(all_slopes, j)
    (det(V[j, j, drop = FALSE]) * det(V[others, others]) / det(V[all_slopes, all_slopes]))^(if (family == "ordinal") 1 else 0.5)
  })))
  if (family == "ordinal") {
    keep_as("emmeans", grid_table(emmeans::emmeans(m, "a")))
    keep_as("tukey_hsd", grid_table(pairs(emmeans::emmeans(m, "a"), reverse = TRUE)))
    keep_as("effects", grid_table(emmeans::emmeans(m, "x", at = list(x = c(8, 12)))))
    keep_as("simple_slopes", delta("x + 3 * xz"))
    keep_as("turning_points", delta("-(z + 10 * xz) / (2 * zz)"))
    keep_as("step", list(aic = AIC(step(m, trace = 0))))
    keep_as("confusion", list(accuracy = mean(as.character(predict(m, type = "class")$fit) == d$rating)))
    next
  }
  of_outcome <- function(...) {
    grids <- lapply(list(1:7, 8:14), function(j) emmeans::qdrg(reformulate(right), d, unname(b[j]), unname(V[j, j]), df = Inf, at = list(x = c(8, 12))[...]))
    function(term) do.call(Map, c(c, lapply(grids, function(grid) grid_table(emmeans::emmeans(grid, term)))))
  }
  keep_as("emmeans", of_outcome(0)("a"))
  keep_as("effects", of_outcome(1)("x"))
  keep_as("simple_slopes", delta("x + 3 * xz", "x2nd + 3 * xz2nd"))
  whole <- nnet::multinom(choice ~ x * z + a + I(z^2), d, reltol = 1e-16, maxit = 1e4, trace = FALSE)
  keep_as("step", list(aic = AIC(step(whole, trace = 0))))
  keep_as("confusion", list(accuracy = mean(predict(n) == d$choice)))
}

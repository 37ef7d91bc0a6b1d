library(pwr)
# Names are "test | options as JSON". The solved n is rounded up, and the effect is found more finely than pwr finds it.
plan <- function(test, options, power_of, effect, n, largest = 5) {
  add <- function(given, value) {
    keep(paste(test, "|", jsonlite::toJSON(c(given, options), auto_unbox = TRUE, digits = NA)), value)
  }
  add(list(effect = effect, n = n), list(power = power_of(effect, n)))
  enough <- n
  while (power_of(effect, enough) < 0.95) enough <- enough + 1
  add(list(effect = effect, power = 0.95), list(n = enough, power = power_of(effect, enough)))
  least <- uniroot(function(e) power_of(e, n) - 0.7, sort(sign(effect) * c(1e-3, largest)), tol = 1e-13)$root
  add(list(n = n, power = 0.7), list(effect_size = least))
}
for (alpha in c(0.05, 0.001)) for (n in c(9, 40)) {
  for (side in c("two.sided", "less", "greater")) {
    o <- list(alpha = alpha, alternative = side)
    e <- if (side == "less") -0.3 else 0.3
    plan("t", o, function(e, n) pwr.t.test(n, e, alpha, alternative = side)$power, e, n)
    plan("paired_t", o, function(e, n) pwr.t.test(n, e, alpha, type = "paired", alternative = side)$power, e, n)
    plan("proportions", o, function(e, n) pwr.2p.test(e, n, alpha, alternative = side)$power, e, n, 3)
    plan("correlation", o, function(e, n) pwr.r.test(n, e, alpha, alternative = side)$power, e, n, 0.999)
  }
  plan("anova", list(alpha = alpha, groups = 3), function(e, n) pwr.anova.test(3, n, e, alpha)$power, 0.2, n)
  plan("chisq", list(alpha = alpha, df = 6), function(e, n) pwr.chisq.test(e, n, 6, alpha)$power, 0.3, n)
  plan("regression", list(alpha = alpha, predictors = 2, covariates = 1),
       function(e, n) pwr.f2.test(2, n - 4, e, alpha)$power, 0.1, n, 50)
}

# Data with exactly the planned means and covariances have an F of the noncentrality over the df.
set.seed(1)
means <- rbind(c(0, 0.2, 0.5, 0.4), c(0.1, 0.6, 0.3, 0.9), c(0.2, 0.1, 0.1, 0.3))
y <- do.call(rbind, lapply(1:3, function(g) MASS::mvrnorm(12, means[g, ], 0.6 * diag(4) + 0.4, empirical = TRUE)))
long <- data.frame(y = c(y), id = factor(1:36), group = factor(rep(1:3, each = 12)), time = factor(rep(1:4, each = 36)))
strata <- summary(aov(y ~ group * time + Error(id), long))
tests <- rbind(strata[[1]][[1]], strata[[2]][[1]])
centred <- means - mean(means)
effects <- list(between = rowMeans(centred), within = colMeans(centred),
                interaction = centred - outer(rowMeans(centred), colMeans(centred), "+"))
for (i in 1:3) {
  df <- tests$Df[c(1, 3, 4)[i]]
  df_residual <- tests$Df[c(2, 5, 5)[i]]
  power <- pf(qf(0.95, df, df_residual), df, df_residual, df * tests$F[c(1, 3, 4)[i]], lower.tail = FALSE)
  given <- list(term = names(effects)[i], effect = sqrt(mean(effects[[i]]^2)), n = 12, groups = 3, measurements = 4,
                correlation = 0.4)
  keep(paste("repeated |", jsonlite::toJSON(given, auto_unbox = TRUE, digits = NA)), list(power = power))
}

# R's own simulate and refit, with the coefficient of b changed.
simulated <- function(name, m, effect, refit, count = 4000) {
  m$coefficients["bv"] <- effect
  m$fitted.values[] <- family(m)$linkinv(drop(model.matrix(m) %*% coef(m)))
  p <- sapply(simulate(m, count, seed = 1), function(y) coef(summary(refit(y)))["bv", 4])
  keep(paste("simulated", name), list(power = mean(p < 0.05), effect = effect, count = count))
}
d <- survey
simulated("binomial", glm(event ~ x + b, binomial, d), 0.9, function(new) glm(new ~ x + b, binomial, d))
simulated("poisson", glm(k ~ x + b, poisson, d), 0.25, function(new) glm(new ~ x + b, poisson, d))
simulated("negative_binomial", MASS::glm.nb(count ~ z + b, d), 0.35, function(new) MASS::glm.nb(new ~ z + b, d), 2000)

herds <- dataset("cbpp")
m <- lme4::glmer(cbind(incidence, size - incidence) ~ I(period > 2) + (1 | herd), herds, binomial)
truth <- list(beta = replace(lme4::fixef(m), 2, -0.55), theta = lme4::getME(m, "theta"))
p <- sapply(simulate(m, 1000, seed = 1, newparams = truth), function(y) coef(summary(lme4::refit(m, y)))[2, 4])
keep("simulated glmer", list(power = mean(p < 0.05), effect = -0.55, count = 1000))

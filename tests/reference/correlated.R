# Generalised least squares with correlated errors: nlme's fits, and mmrm's degrees of freedom.
library(nlme)
library(mmrm)

# A trial whose subjects miss visits and drop out. `time` counts the visits, and `month` is when each took place.
set.seed(31)
d <- expand.grid(time = 1:5, id = sprintf("s%02d", 1:40))
errors <- MASS::mvrnorm(40, rep(0, 5), 0.6^abs(outer(1:5, 1:5, "-")) + 0.3)
d <- transform(d, visit = factor(paste0("v", time)), arm = factor(c("drug", "placebo")[1 + (as.integer(id) %% 3 == 0)]),
               base = round(rnorm(40, 20, 4), 1)[id], x = round(runif(200, 1, 9), 1), month = round(time + runif(200, 0, .7), 2))
d$y <- round(5 + d$base / 2 + d$x / 2 + (d$arm == "drug") * d$time + c(t(errors)) * (1 + d$time / 3), 2)
d <- d[runif(200) > 0.12 & d$time <= sample(2:12, 40, TRUE)[d$id], ]
d$y[c(7, 60)] <- NA
write.csv(d, file.path(folder, "clinic.csv"), row.names = FALSE, na = "", quote = FALSE)
d <<- d <- na.omit(d)

control <- glsControl(tolerance = 1e-12, msTol = 1e-14, maxIter = 500, msMaxIter = 500)
# nlminb stops short with many parameters, and optim steps outside the range of an autoregression.
thorough <- glsControl(opt = "optim", tolerance = 1e-12, msTol = 1e-16, maxIter = 500, msMaxIter = 2000)
correlations <- list(ar1 = corAR1(form = ~ time | id), uneven = corCAR1(form = ~ month | id), unstructured = corSymm(form = ~ time | id))
variances <- list(constant = NULL, ident = varIdent(form = ~ 1 | visit), power = varPower(form = ~time), exp = varExp(form = ~x), fitted = varPower())
for (correlation in names(correlations)) for (variance in names(variances)) for (method in c("REML", "ML")) {
  g <- gls(y ~ base + x + arm * time, d, correlations[[correlation]], variances[[variance]], method = method,
           control = if (correlation == "unstructured") thorough else control)
  keep(paste("nlme", correlation, variance, method), list(
    estimate = coef(g), std_error = sqrt(diag(vcov(g))), log_lik = logLik(g), aic = AIC(g), bic = BIC(g), sigma = g$sigma,
    correlation = coef(g$modelStruct$corStruct, unconstrained = FALSE)))
}
plain <- gls(y ~ base + x + arm * time, d)
ar1 <- gls(y ~ base + x + arm * time, d, correlations$ar1, control = control)
free <- gls(y ~ base + x + arm * time, d, correlations$unstructured, variances$ident, control = thorough)
keep("compare", with(anova(plain, ar1, free), list(statistic = L.Ratio, n_parameters = df)))
keep("normalised ar1", list(normalised_resid = resid(ar1, "normalized")))
keep("normalised unstructured", list(normalised_resid = resid(free, "normalized")))
limits <- intervals(ar1, which = "var-cov")$corStruct
keep("intervals ar1", list(conf_low = limits[, 1], conf_high = limits[, 3]))
# nlme's Hessian of many parameters is good to only three digits, so these intervals take mmrm's exact one.
tight <- list(reltol = 1e-15, maxit = 2000)
m <- mmrm(y ~ base + x + arm * time + us(visit | id), d, optimizer = "BFGS", optimizer_control = tight)
fisher <- function(theta) {
  root <- diag(5)
  root[upper.tri(root)] <- theta[-(1:5)]
  atanh(cov2cor(crossprod(root))[lower.tri(root)])
}
z <- fisher(component(m, "theta_est"))
slopes <- numDeriv::jacobian(fisher, component(m, "theta_est"))
margins <- qnorm(0.975) * sqrt(diag(slopes %*% component(m, "theta_vcov") %*% t(slopes)))
keep("intervals free", list(estimate = tanh(z), conf_low = tanh(z - margins), conf_high = tanh(z + margins)))
lake <- data.frame(level = c(LakeHuron), year = c(time(LakeHuron)))[-c(5, 6, 40), ]
one <- gls(level ~ year, lake, corAR1(form = ~year), control = control)
keep("lake", lake)
keep("one series", list(estimate = coef(one), std_error = sqrt(diag(vcov(one))), log_lik = logLik(one)))

for (structure in c("us", "ar1", "ar1h")) {
  m <- mmrm(as.formula(sprintf("y ~ base + arm * visit + %s(visit | id)", structure)), d,
            optimizer = "BFGS", optimizer_control = tight)
  s <- coef(summary(m))
  keep(paste("mmrm", structure), list(estimate = s[, 1], std_error = s[, 2], df = s[, 3], p_value = s[, 5]))
  means <- emmeans::emmeans(m, ~ arm | visit)
  keep(paste("means", structure), with(summary(means), list(estimate = emmean, std_error = SE, df = df)))
  keep(paste("pairs", structure), with(summary(pairs(means, reverse = TRUE)), list(estimate = estimate, std_error = SE, df = df)))
  keep(paste("joint", structure), with(df_md(m, diag(11)[8:11, ]), list(statistic = f_stat, df_residual = denom_df)))
  m <- update(m, method = "Kenward-Roger", vcov = "Kenward-Roger-Linear")
  s <- coef(summary(m))
  keep(paste("kenward-roger", structure), list(estimate = s[, 1], std_error = s[, 2], df = s[, 3], p_value = s[, 5]))
  keep(paste("kenward-roger joint", structure), with(df_md(m, diag(11)[8:11, ]), list(statistic = f_stat, df_residual = denom_df)))
}

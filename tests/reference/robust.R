# Clustered and Newey-West errors, M-estimation, the remaining families, and means of nested and transformed models.
d <- survey
of_estimatr <- function(m) list(estimate = coef(m), std_error = m$std.error, df = m$df, p_value = m$p.value, conf_low = m$conf.low)
keep("CR2", of_estimatr(estimatr::lm_robust(y ~ x + a * z + m, d, clusters = site)))
keep("CR2 large clusters", of_estimatr(estimatr::lm_robust(y ~ x + z, d, clusters = paste(a, b))))
keep("CR2 fixed effects", lapply(of_estimatr(estimatr::lm_robust(y ~ x + z + site, d, clusters = site)), `[`, 2:3))
weighted <- function(y, X, w) estimatr::lm_robust(y ~ 0 + X, list(y = y * sqrt(w), X = X * sqrt(w), g = d$site), clusters = g)
keep("CR2 weighted", of_estimatr(weighted(d$y, model.matrix(~ x + a, d), d$w)))
m <- glm(event ~ x + a, binomial, d, control = list(epsilon = 1e-14))
keep("CR2 logistic", of_estimatr(weighted(predict(m) + resid(m, "working"), model.matrix(m), m$weights)))

# The HTZ test from its definition (Pustejovsky and Tipton, 2018), with n × n matrices.
m <- lm(y ~ x + a + z, d)
X <- model.matrix(m)
residual <- diag(nrow(d)) - X %*% solve(crossprod(X), t(X))
C <- diag(5)[3:5, ]
p <- lapply(split(seq_len(nrow(d)), d$site), function(i) {
  e <- eigen(residual[i, i])
  t(residual[i, ]) %*% e$vectors %*% (t(e$vectors) / sqrt(e$values)) %*% X[i, ] %*% solve(crossprod(X), t(C))
})
V <- Reduce(`+`, lapply(p, function(each) tcrossprod(crossprod(each, d$y))))
p <- lapply(p, `%*%`, solve(chol(Reduce(`+`, lapply(p, crossprod)))))
total <- sum(sapply(p, function(g) sapply(p, function(h) { P <- crossprod(g, h); sum(P * t(P)) + sum(diag(P))^2 })))
eta <- 3 * 4 / total
Q <- drop(crossprod(C %*% coef(m), solve(V, C %*% coef(m))))
keep("HTZ", list(statistic = Q * (eta - 2) / (eta * 3), df_residual = eta - 2))

m <- lm(y ~ x + z, d)
errors <- function(V) list(std_error = sqrt(diag(V)))
keep("two-way", errors(sandwich::vcovCL(m, d[c("site", "many")])))
keep("NW", errors(sandwich::NeweyWest(m)))
keep("NW plain", errors(sandwich::NeweyWest(m, prewhite = FALSE)))
keep("NW lag 3", errors(sandwich::NeweyWest(m, lag = 3, prewhite = FALSE)))
keep("NW poisson", errors(sandwich::NeweyWest(glm(count ~ z + a, poisson, d, control = list(epsilon = 1e-14)))))
keep("NW trend", errors(sandwich::NeweyWest(lm(cumsum(y - 11) ~ x + seq_along(y), d))))

of_rlm <- function(...) {
  m <- MASS::rlm(count ~ x + a * z, d, acc = 1e-13, maxit = 1000, ...)
  list(estimate = coef(m), std_error = coef(summary(m))[, 2])
}
keep("rlm huber", of_rlm())
keep("rlm bisquare", of_rlm(psi = MASS::psi.bisquare))
m <- MASS::rlm(count ~ x + a * z, d, weights = w, acc = 1e-13, maxit = 1000)
keep("rlm weighted", list(estimate = coef(m), std_error = coef(summary(m))[, 2]))

tight <- list(epsilon = 1e-14, maxit = 200)
m <- glm(y ~ x + a, inverse.gaussian, d, weights = w, control = tight)
keep("inverse gaussian", coefficient_table(m))
keep("inverse gaussian glance", list(deviance = deviance(m), null_deviance = m$null.deviance, aic = AIC(m)))
keep("quasi mu^2", coefficient_table(glm(y ~ x + a, quasi("log", "mu^2"), d, control = tight)))
keep("quasi mu", coefficient_table(glm(count ~ z, quasi("sqrt", "mu"), d, control = tight)))
keep("quasi constant", coefficient_table(glm(y ~ x, quasi(), d)))
m <- glm(y ~ x + a, Gamma("log"), d, control = tight)
t <- anova(m, test = "F")[-1, ]
keep("gamma F", list(statistic = t$F, p_value = t$`Pr(>F)`))

keep("subset", coefficient_table(lm(y ~ poly(x, 2) + scale(z) + a, d, subset = m > -0.5 & a != "top")))
M <- as.matrix(d[c("x", "z")])
saveRDS(data.frame(y = d$y, M = I(M), b = d$b), file.path(folder, "matrix.rds"))
keep("matrix", coefficient_table(lm(d$y ~ M * d$b))[-1])

of_means <- function(s) list(estimate = s[[which(names(s) == "SE") - 1]], std_error = s$SE, conf_low = s[[which(names(s) == "df") + 1]])
means <- function(m, specs, ...) of_means(summary(emmeans::emmeans(m, specs, ...), type = "response"))
d$s <- paste(d$a, d$e)
keep("means nested", means(lm(y ~ a / s + x + b, d), "a"))
keep("means nested other", means(lm(y ~ a / s + b, d), "b"))
keep("means 100 log", means(lm(100 * log(y) ~ a + x, d), "a"))
keep("means under a link", means(glm(sqrt(y) ~ a + x, Gamma("log"), d, control = tight), "a"))

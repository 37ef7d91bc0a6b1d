# The rows of docs/models.md for ordinal glmer and for zero=. The packages' estimates are polished by Newton's method,
# and their covariances are from Richardson's Hessian, both on likelihoods that are written afresh.
d <<- transform(survey, rating = cut(y, c(-Inf, 9, 12, 15, Inf), right = FALSE, ordered_result = TRUE),
                team = factor(round(y2)), total = count * event)
right <- ~ x * z + a + I(z^2)
X <- model.matrix(right, d)
back <- solve(qr.R(qr(X))) * 10
polished <- function(loss, p) {
  for (step in 1:2) p <- p - solve(numDeriv::hessian(loss, p), numDeriv::grad(loss, p))
  list(p = p, V = solve(numDeriv::hessian(loss, p)))
}
slopes <- c("x", "z", "a1", "a2", "zz", "xz")
generalised_vif <- function(V) sapply(list(1, 2, 3:4, 5, 6), function(j) det(V[j, j, drop = FALSE]) * det(V[-j, -j]) / det(V))
grid_table <- function(grid) with(as.data.frame(summary(grid)), list(estimate = if (exists("emmean", inherits = FALSE)) emmean else estimate, std_error = SE))
keep_as <- function(analysis, value) keep(paste(name, analysis), value)
delta <- function(text) with(car::deltaMethod(b, text, `dimnames<-`(V, list(names(b), names(b)))), list(estimate = Estimate, std_error = SE))
wald <- function(text) with(delta(text), (estimate / std_error)^2)

name <- "glmer, ordinal"
Q <<- (X %*% back)[, -1]
m <- ordinal::clmm(rating ~ Q + (1 | team), data = d)
laplace <- function(p) {
  limits <- c(-Inf, p[1:3], Inf)
  u <- numeric(nlevels(d$team))
  for (step in 1:40) {
    eta <- drop(Q %*% p[4:9]) + p[10] * u[d$team]
    below <- plogis(limits[as.integer(d$rating)] - eta)
    above <- plogis(limits[as.integer(d$rating) + 1] - eta)
    precision <- 1 + p[10]^2 * drop(rowsum(below * (1 - below) + above * (1 - above), d$team))
    u <- u + pmax(pmin((p[10] * drop(rowsum(below + above - 1, d$team)) - u) / precision, .5), -.5)
  }
  sum(u^2 + log(precision)) / 2 - sum(log(above - below))
}
best <- polished(laplace, unname(c(coef(m), attr(ordinal::VarCorr(m)$team, "stddev"))))
stopifnot(abs(laplace(best$p) + logLik(m)) < 1e-3) # By default, clmm finds the modes only roughly.
turn <- cbind(rbind(cbind(diag(3), -rep(1, 3) %o% back[1, -1]), cbind(matrix(0, 6, 3), back[-1, -1])), 0)
b <- setNames(drop(turn %*% best$p), c("t1", "t2", "t3", slopes))
V <- turn %*% best$V %*% t(turn)
latent <- rbind(c(rep(-1 / 3, 3), rep(0, 6)), diag(9)[-(1:3), ])
grid <- function(...) emmeans::qdrg(right, d, drop(latent %*% b), latent %*% V %*% t(latent), df = Inf, ...)
keep_as("table", list(estimate = b, std_error = sqrt(diag(V))))
keep_as("anova", list(statistic = c(wald("zz"), wald("xz"))))
keep_as("hypothesis", list(statistic = wald("x - z")))
keep_as("vif", list(vif = generalised_vif(V[4:9, 4:9])))
keep_as("emmeans", grid_table(emmeans::emmeans(grid(), "a")))
keep_as("tukey_hsd", grid_table(pairs(emmeans::emmeans(grid(), "a"), reverse = TRUE)))
keep_as("effects", grid_table(emmeans::emmeans(grid(at = list(x = c(8, 12))), "x")))
keep_as("simple_slopes", delta("x + 3 * xz"))
keep_as("turning_points", delta("-(z + 10 * xz) / (2 * zz)"))
chances <- apply(cbind(0, plogis(outer(-drop(X[, -1] %*% b[4:9]), b[1:3], "+")), 1), 1, diff)
keep_as("confusion", list(accuracy = mean(apply(chances, 2, which.max) == as.integer(d$rating))))

name <- "glm, zero-inflated"
Q <<- X %*% back
inflated <- function(f) pscl::zeroinfl(f, d, reltol = 1e-15)
m <- inflated(total ~ 0 + Q | x)
best <- polished(function(p) {
  structural <- plogis(p[8] + p[9] * d$x)
  -sum(log((d$total == 0) * structural + (1 - structural) * dpois(d$total, exp(drop(Q %*% p[1:7])))))
}, unname(coef(m)))
turn <- diag(9)
turn[1:7, 1:7] <- back
b <- setNames(drop(turn %*% best$p), c("i", slopes, "zero_i", "zero_x"))
V <- turn %*% best$V %*% t(turn)
grid <- function(...) emmeans::qdrg(right, d, unname(b[1:7]), V[1:7, 1:7], df = Inf, ...)
keep_as("table", list(estimate = b, std_error = sqrt(diag(V))))
smaller <- list(total ~ x * z + a | x, total ~ x + z + a + I(z^2) | x)
keep_as("anova", list(statistic = sapply(smaller, function(f) 2 * (logLik(m) - logLik(inflated(f))))))
keep_as("hypothesis", list(statistic = wald("x - z")))
keep_as("vif", list(vif = c(generalised_vif(V[2:7, 2:7]), 1)))
keep_as("emmeans", grid_table(emmeans::emmeans(grid(), "a")))
keep_as("effects", grid_table(emmeans::emmeans(grid(at = list(x = c(8, 12))), "x")))
# R's step cannot take a formula of two parts, so this is the best of the models that keep their margins.
rights <- outer(c("1", "x", "z", "x + z", "x * z"), c("", "+ a", "+ I(z^2)", "+ a + I(z^2)"), paste)
keep_as("step", list(aic = min(sapply(rights, function(text) AIC(inflated(as.formula(paste("total ~", text, "| x"))))))))

# Each analysis on each kind of model, for the table in docs/models.md.
d <<- survey
right <- "x * z + a + I(z^2)"
of <- function(response) as.formula(paste(response, "~", right), env = globalenv())
plain <- lm(y ~ x * z + a + I(z^2), d, weights = w)
# glmmTMB takes its Hessian by differences, which is accurate only on orthonormal columns.
back <- solve(qr.R(qr(model.matrix(plain))))
fits <- list(
  lm = plain, `lm, robust` = plain, `lm, clustered` = plain,
  glm = glm(event ~ x * z + a + I(z^2), binomial, d, control = list(epsilon = 1e-14)),
  gls = eval(bquote(nlme::gls(.(of("y")), d, weights = nlme::varIdent(form = ~ 1 | a), control = list(opt = "optim", msTol = 1e-15)))),
  `gls, correlated` = eval(bquote(nlme::gls(.(of("y")), transform(d, time = ave(as.numeric(as.Date(day)), site, FUN = rank)),
    nlme::corAR1(form = ~ time | site), control = list(opt = "optim", msTol = 1e-15)))),
  rlm = MASS::rlm(of("y"), d, acc = 1e-13, maxit = 1000),
  lmer = lmerTest::lmer(y ~ x * z + a + I(z^2) + (1 | team), transform(d, team = round(y2)),
                        control = lme4::lmerControl("bobyqa", optCtrl = list(rhoend = 1e-11))),
  glmer = glmmTMB::glmmTMB(event ~ 0 + Q + (1 | many), cbind(d, Q = I(model.matrix(plain) %*% back)), binomial,
                           control = glmmTMB::glmmTMBControl(optCtrl = list(rel.tol = 1e-14, iter.max = 1000, eval.max = 1000)))
)
# glmmTMB stops short of the maximum, which one step of Newton's method reaches.
polished <- function(m) m$fit$par - drop(m$sdr$cov.fixed %*% c(m$obj$gr(m$fit$par)))
coef <- function(m) if (inherits(m, "glmmTMB")) drop(back %*% head(polished(m), -1)) else if (inherits(m, "merMod")) lme4::fixef(m) else stats::coef(m)
vcov <- function(m) if (inherits(m, "glmmTMB")) back %*% stats::vcov(m)$cond %*% t(back) else as.matrix(stats::vcov(m))
root <- sqrt(d$w)
clustered <- estimatr::lm_robust(y ~ 0 + X, list(y = d$y * root, X = model.matrix(plain) * root, g = d$site), clusters = g)
covariances <- lapply(fits, vcov)
covariances$`lm, robust` <- sandwich::vcovHC(plain, "HC3")
covariances$`lm, clustered`[] <- vcov(clustered)

for (name in names(fits)) {
  m <- fits[[name]]
  V <- covariances[[name]]
  keep_as <- function(analysis, value) keep(paste(name, analysis), value)
  grid <- function(...) emmeans::qdrg(of(""), d, coef(m), V, df = Inf, ...)
  wald <- function(text) car:::linearHypothesis.default(plain, text, coef. = coef(m), vcov. = V, test = "Chisq")$Chisq[2]
  keep_as("table", list(estimate = coef(m), std_error = sqrt(diag(V))))
  keep_as("anova", list(statistic = if (name == "glm") car::Anova(m)[3:5, 1][-1] else c(wald("I(z^2) = 0"), wald("x:z = 0"))))
  keep_as("hypothesis", list(statistic = wald("x = z")))
  s <- summary(emmeans::emmeans(grid(), "a"))
  keep_as("emmeans", list(estimate = s$emmean, std_error = s$SE))
  s <- summary(pairs(emmeans::emmeans(grid(), "a"), reverse = TRUE))
  keep_as("tukey_hsd", list(estimate = s$estimate, std_error = s$SE))
  s <- summary(emmeans::emmeans(grid(at = list(x = c(8, 12))), "x"))
  keep_as("effects", list(estimate = s$emmean, std_error = s$SE))
  b <- setNames(coef(m), c("i", "x", "z", "a1", "a2", "zz", "xz"))
  delta <- function(text) with(car::deltaMethod(b, text, `dimnames<-`(V, list(names(b), names(b)))), list(estimate = Estimate, std_error = SE))
  keep_as("simple_slopes", delta("x + 3 * xz"))
  keep_as("turning_points", delta("-(z + 10 * xz) / (2 * zz)"))
  # The variance of each coefficient over what it would be were the others known, under the model's own covariance.
  own <- cov2cor(vcov(m)[-1, -1])
  keep_as("vif", list(vif = sapply(list(1, 2, 3:4, 5, 6), function(j) det(own[j, j, drop = FALSE]) * det(own[-j, -j]) / det(own))))
  if (name == "lmer") keep_as("effect_sizes", list(partial_eta_squared = effectsize::eta_squared(anova(m, type = 2))$Eta2_partial[3:5]))
  if (name %in% c("gls, correlated", "rlm", "lmer", "glmer")) next
  if (name == "gls") {
    d$precision <<- 1 / attr(m$residuals, "std")^2
    m <- lm(y ~ x * z + a + I(z^2), d, weights = precision)
  }
  keep_as("influence", list(hat = hatvalues(m), cooks_d = cooks.distance(m)))
  e <- resid(m, "pearson")
  keep_as("durbin_watson", list(statistic = sum(diff(e)^2) / sum(e^2)))
  if (name != "glm") keep_as("ncv_test", list(statistic = car::ncvTest(m)$ChiSquare))
  if (name == "gls") next
  keep_as("step", list(aic = AIC(step(m, trace = 0))))
  if (name == "glm") next
  keep_as("effect_sizes", list(partial_eta_squared = with(list(s = car::Anova(m)$`Sum Sq`), s[1:5] / (s[1:5] + s[6]))))
  keep_as("best_subsets", list(r_squared = summary(leaps::regsubsets(of("y"), d, weights = d$w))$rsq[6]))
  # car's powerTransform stops 2e-4 short of this optimum.
  rss <- function(power) deviance(lm(car::bcPower(y, power, jacobian.adjusted = TRUE) ~ x * z + a + I(z^2), d, weights = w))
  keep_as("box_cox", list(estimate = optimize(rss, c(0.1, 2), tol = 1e-10)$minimum))
}
for (name in c("glm", "glmer")) {
  scores <- plogis(model.matrix(plain) %*% coef(fits[[name]]))
  keep(paste(name, "roc"), list(auc = mean(outer(scores[d$event == 1], scores[d$event == 0], ">"))))
  keep(paste(name, "confusion"), list(accuracy = mean((scores > 0.5) == d$event)))
}

several <- lm(of("cbind(y, y2)"), d)
keep("lm, several responses manova", list(value = head(summary(manova(several))$stats[, 2], -1)))
paths <- lavaan::sem("y ~ p * x + q * z", d)
keep("sem hypothesis", list(statistic = lavaan::lavTestWald(paths, "p == q")$stat))
keep("sem table", list(estimate = lavaan::coef(paths)[1:2], std_error = sqrt(diag(lavaan::vcov(paths)))[1:2]))
net <- as.numeric(coef(glmnet::glmnet(model.matrix(~ x + z + a, d)[, -1], d$y, lambda = 0.3, thresh = 1e-20)))
keep("elastic_net table", list(estimate = net[net != 0]))

# A repeated-measures ANOVA's means and slopes, over its two times, are those of each subject's mean.
m <- lm(I((y + y2) / 2) ~ x * z + a + I(z^2), d)
V <- vcov(m)
b[] <- coef(m)
name <- "repeated_anova"
keep_as("emmeans", with(summary(emmeans::emmeans(grid(), "a")), list(estimate = emmean, std_error = SE)))
keep_as("tukey_hsd", with(summary(pairs(emmeans::emmeans(grid(), "a"), reverse = TRUE)), list(estimate = estimate, std_error = SE)))
keep_as("effects", with(summary(emmeans::emmeans(grid(at = list(x = c(8, 12))), "x")), list(estimate = emmean, std_error = SE)))
keep_as("simple_slopes", delta("x + 3 * xz"))
keep_as("turning_points", delta("-(z + 10 * xz) / (2 * zz)"))

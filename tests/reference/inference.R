library(emmeans)
library(nlme)
d <- survey
m <- lm(y ~ x * a + m + b, d, weights = w0)
i <- influence.measures(m)
keep("influence", lapply(list(hat = hatvalues(m), student_resid = rstudent(m), cooks_d = cooks.distance(m), dffits = dffits(m), covratio = covratio(m)), head))
keep("influence flags", list(influential = +apply(i$is.inf, 1, any)))
keep("dfbeta", list(dfbeta = t(head(dfbeta(m), 3)), dfbetas = t(head(dfbetas(m), 3))))
o <- car::outlierTest(lm(count ~ z, d))
keep("outlier", list(student_resid = o$rstudent, p_bonferroni = o$bonf.p))
keep("vif", list(vif = car::vif(m)[, 1], se_factor = car::vif(m)[, 3]))
plain <- lm(y ~ x + z + a, d)
keep("ncv", list(statistic = c(car::ncvTest(update(plain, weights = w))$ChiSquare, car::ncvTest(plain, ~ z + b)$ChiSquare, lmtest::bptest(plain)$statistic)))
for (n in c(12, 60, 120)) for (side in c("two.sided", "greater")) {
  t <- lmtest::dwtest(lm(y ~ x + b, d[1:n, ]), alternative = side)
  keep(paste("dw", n, side), list(statistic = t$statistic, p_value = t$p.value))
}
for (f in c("y ~ x + a", "w ~ 1")) {
  b <- MASS::boxcox(lm(as.formula(f), d, y = TRUE), lambda = seq(-2, 2, .001), plotit = FALSE)
  inside <- range(b$x[b$y > max(b$y) - qchisq(.95, 1) / 2])
  keep(paste("boxcox", f), list(estimate = b$x[which.max(b$y)], conf_low = inside[1], conf_high = inside[2]))
}

control <- glsControl(tolerance = 1e-10, msTol = 1e-12, maxIter = 500)
variances <- list(power = varPower(form = ~z), exp = varExp(form = ~z), fitted = varPower(), ident = varIdent(form = ~ 1 | a))
for (name in names(variances)) for (method in c("REML", "ML")) {
  g <- gls(y ~ x + a, d, weights = variances[[name]], method = method, control = control)
  keep(paste("gls", name, method), list(estimate = coef(g), std_error = sqrt(diag(vcov(g))), log_lik = logLik(g), aic = AIC(g), bic = BIC(g),
    sigma = if (name == "ident") min(attr(resid(g), "std")[d$a == "low"]) else sigma(g), statistic = anova(g)$`F-value`[-1]))
}
keep("gls compare", list(statistic = anova(gls(y ~ x + a, d), gls(y ~ x + a, d, weights = varExp(form = ~z)))$L.Ratio))

table_of <- function(s) {
  s <- summary(s, infer = TRUE)
  c(list(estimate = s[[attr(s, "estName")]], std_error = s$SE, conf_low = s[[attr(s, "clNames")[1]]], conf_high = s[[attr(s, "clNames")[2]]]),
    if (!is.null(s$contrast)) list(p_value = s$p.value))
}
m <- lm(y ~ a * b + factor(k > 1) + poly(x, 2) + event + m, d, weights = w)
keep("emm cells", table_of(emmeans(m, ~ a:b, at = list(k = c(0, 2)))))
keep("emm proportional", table_of(emmeans(lm(y ~ a * b + e + x, d), ~a, weights = "proportional")))
m <- lm(y ~ a * b + x, d)
e <- emmeans(m, ~ a | b, at = list(x = 12))
keep("emm pairs", table_of(pairs(e, reverse = TRUE)))
for (adjust in c("holm", "bonferroni", "fdr", "none")) keep(paste("emm control", adjust), table_of(contrast(e, "trt.vs.ctrl", ref = 2, adjust = adjust)))
keep("emm custom", table_of(contrast(e, list(one = c(1, -.5, -.5)))))
keep("emm poly", table_of(contrast(emmeans(lm(y ~ many, d), "many"), "poly")))
e <- emmeans(lm(log10(y) ~ a + x, d), "a", type = "response")
keep("emm logged", table_of(e))
keep("emm ratios", table_of(pairs(e, reverse = TRUE)))
keep("emm log1", table_of(emmeans(lm(log(count + 1) ~ a + x, d), "a", type = "response")))
tight <- glm.control(1e-14)
e <- emmeans(glm(event ~ a + x, binomial, d, control = tight), "a", type = "response")
keep("emm logit", table_of(e))
keep("emm odds", table_of(pairs(e, reverse = TRUE)))
keep("emm offset", table_of(emmeans(glm(count ~ a + offset(log(w)), poisson, d, control = tight), "a", type = "response", at = list(w = 2))))
keep("emm robust", table_of(pairs(emmeans(m, "a", vcov. = sandwich::vcovHC(m)), reverse = TRUE)))
keep("emm empty", table_of(emmeans(lm(y ~ a * e, d), "a")))
tukey <- function(t) list(contrast = sub("-", " - ", rownames(t)), estimate = t[, 1], conf_low = t[, 2], p_value = t[, 4])
keep("tukey many", tukey(TukeyHSD(aov(y ~ many, d))$many))
keep("tukey cells", tukey(TukeyHSD(aov(y ~ e + a * b, d))$`a:b`))
grid <- expand.grid(q = c(.5, 3, 5), k = c(3, 50), df = c(5, 30, 2000))
keep("ptukey", c(grid, list(p = ptukey(grid$q, grid$k, grid$df, lower.tail = FALSE))))

m <- lm(y ~ x * a + m, d)
t <- car::linearHypothesis(m, c("x + x:atop = 0.5", "(Intercept) = 2 * aMid"), white.adjust = "hc3")
keep("hypothesis", list(statistic = t$F[2], p_value = t$`Pr(>F)`[2]))
many <- lm(cbind(y, y2, log(z)) ~ x + a * b, d, contrasts = list(a = "contr.sum", b = "contr.sum"))
for (test in c("Pillai", "Wilks", "Hotelling-Lawley", "Roy")) {
  s <- head(summary(manova(many), test = test)$stats, -1)
  keep(paste("manova 1", test), list(value = s[, 2], statistic = s[, 3], df_residual = s[, 5], p_value = s[, 6]))
}
for (type in 2:3) {
  t <- car::Anova(many, type = type)
  keep(paste("manova", type, "Pillai"), list(value = sapply(tail(t$SSP, 4), function(h) sum(diag(h %*% solve(h + t$SSPE))))))
}
a <- car::Anova(m)
size <- function(f, ...) f(a, ..., alternative = "two.sided")
eta <- size(effectsize::eta_squared)
keep("sizes", list(partial_eta_squared = eta[[2]], eta_squared = size(effectsize::eta_squared, partial = FALSE)[[2]],
  omega_squared = size(effectsize::omega_squared, partial = FALSE)[[2]], partial_omega_squared = size(effectsize::omega_squared)[[2]],
  cohens_f_squared = size(effectsize::cohens_f_squared)[[2]], semipartial_r_squared = head(a$`Sum Sq`, -1) / (var(m$model$y) * (nobs(m) - 1))))
keep("size limits", list(partial_eta_squared_low = eta$CI_low, partial_eta_squared_high = eta$CI_high))
s <- with(na.omit(d), data.frame(y = c(scale(y)), x = c(scale(x)), m = c(scale(m)), lz = c(scale(log(z))), a))
keep("standardize", coefficient_table(lm(y ~ x * a + I(x^2) + m + lz, s))[2:3])

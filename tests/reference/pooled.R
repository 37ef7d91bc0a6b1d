# Fits to mice's imputations of the survey, pooled by mice and mitml.
columns <- c("x", "z", "a", "b", "y", "y2", "event", "count", "site", "many", "w")
holed <- transform(survey[columns], a = factor(a), b = factor(b))
set.seed(3)
for (name in c("x", "a", "b", "y2", "count")) holed[[name]][sample(120, 20)] <- NA
predictors <- mice::make.predictorMatrix(holed)
predictors[, c("site", "many")] <- 0
imputed <- mice::mice(holed, 5, predictorMatrix = predictors, seed = 1, printFlag = FALSE)
write.csv(mice::complete(imputed, "long", include = TRUE), file.path(folder, "pooled_imputations.csv"),
          row.names = FALSE, na = "", quote = FALSE)
copies <- unclass(mice::complete(imputed, "all"))
stacked <- do.call(rbind, copies)
each <- function(f) unname(lapply(copies, f))
tight <- list(epsilon = 1e-14)
exact <- lme4::lmerControl("bobyqa", optCtrl = list(rhoend = 1e-11))

# Each of the parts has its estimates, their errors and their df.
rubin <- function(parts) {
  rows <- sapply(seq_along(parts[[1]][[1]]), function(j) {
    of <- function(k) sapply(parts, function(part) rep_len(part[[k]], length(part[[1]]))[j])
    p <- mice::pool.scalar(of(1), of(2)^2, n = mean(of(3)), k = 0)
    c(p$qbar, sqrt(p$t), p$df, p$fmi)
  })
  list(estimate = rows[1, ], std_error = rows[2, ], df = rows[3, ], fmi = rows[4, ])
}
by_mice <- function(fits) {
  p <- mice::pool(mice::as.mira(fits))
  s <- summary(p, conf.int = TRUE)
  list(estimate = s$estimate, std_error = s$std.error, df = s$df, fmi = p$pooled$fmi, p_value = s$p.value, conf_low = s$`2.5 %`)
}
of_table <- function(t, df) list(t[, 1], t[, 2], df)

linear <- each(function(d) lm(y2 ~ x * b + a, d))
logistic <- each(function(d) glm(event ~ x + a + b, binomial, d, control = tight))
mixed <- each(function(d) lmerTest::lmer(y ~ x + a + (1 | many), d, control = exact))
keep("fit lm", by_mice(linear))
keep("fit weighted", by_mice(each(function(d) lm(y2 ~ x + a + offset(z / 9), d, weights = w))))
keep("fit subset", rubin(each(function(d) { m <- lm(y2 ~ x, d, subset = b == "u"); of_table(coef(summary(m)), df.residual(m)) })))
keep("fit binomial", by_mice(logistic))
keep("fit poisson", by_mice(each(function(d) glm(count ~ x + a, poisson, d, control = tight))))
keep("fit quasipoisson", by_mice(each(function(d) glm(count ~ x + a, quasipoisson, d, control = tight))))
keep("fit negative_binomial", rubin(each(function(d) of_table(coef(summary(MASS::glm.nb(count ~ z + a, d, control = glm.control(1e-12, 100)))), 116))))
keep("fit robust", rubin(each(function(d) { m <- lm(y2 ~ x + a, d); of_table(lmtest::coeftest(m, sandwich::vcovHC(m, "HC3")), 116) })))
keep("fit clustered", rubin(each(function(d) with(estimatr::lm_robust(y2 ~ x + a, d, clusters = site), list(coefficients, std.error, df)))))
keep("fit rlm", rubin(each(function(d) of_table(coef(summary(MASS::rlm(y2 ~ x + a, d, acc = 1e-13, maxit = 1000))), 116))))
keep("fit gls", rubin(each(function(d) of_table(coef(summary(nlme::gls(y2 ~ x + a, d, weights = nlme::varIdent(form = ~ 1 | b)))), 116))))
keep("fit lmer", rubin(lapply(mixed, function(m) of_table(coef(summary(m)), coef(summary(m))[, "df"]))))
keep("fit glmer", rubin(each(function(d) of_table(coef(summary(glmmTMB::glmmTMB(count ~ x + (1 | site), d, poisson)))$cond, 118))))
keep("fit ordinal", rubin(each(function(d) of_table(coef(summary(ordinal::clm(ordered(a) ~ x + y2, data = d))), 116))))
keep("fit ordinal glmer", rubin(each(function(d) {
  m <- ordinal::clmm(ordered(pmin(count, 3)) ~ x + b + (1 | site), data = transform(d, site = factor(site)),
                     control = ordinal::clmm.control(gradTol = 1e-9, maxIter = 500))
  of_table(coef(summary(m)), 115)
})))
keep("fit multinomial", rubin(each(function(d) {
  s <- summary(nnet::multinom(a ~ x + y2, d, trace = FALSE, reltol = 1e-15, maxit = 1000))
  list(c(t(s$coefficients)), c(t(s$standard.errors)), 114)
})))
keep("fit zero-inflated", rubin(each(function(d) of_table(do.call(rbind, coef(summary(pscl::zeroinfl(count ~ z + b | 1, d, reltol = 1e-15)))), 116))))

keep("glance", list(r_squared = mice::pool.r.squared(mice::as.mira(linear))[1], adj_r_squared = mice::pool.r.squared(mice::as.mira(linear), TRUE)[1]))
keep("variances", list(variance = mitml::testEstimates(mixed, extra.pars = TRUE)$extra.pars[1:2, 1]))
d1 <- function(large, small) {
  t <- mice::D1(mice::as.mira(large), mice::as.mira(small))$result
  list(statistic = t[1], df = t[2], df_denominator = t[3], p_value = t[4])
}
keep("D1 lm", d1(linear, each(function(d) lm(y2 ~ x + b, d))))
keep("D1 factor", d1(linear, each(function(d) lm(y2 ~ x * b, d))))
keep("D1 null", d1(linear, each(function(d) lm(y2 ~ 1, d))))
keep("D1 glm", d1(logistic, each(function(d) glm(event ~ x, binomial, d, control = tight))))

new <- data.frame(x = c(8, 12), a = c("low", "top"), b = c("u", "v"))
keep("predict", rubin(lapply(linear, function(m) with(predict(m, new, se.fit = TRUE), list(fit, se.fit, df))))[1:2])
p <- rubin(lapply(linear, function(m) with(predict(m, new, se.fit = TRUE), list(fit, sqrt(se.fit^2 + residual.scale^2), df))))
keep("predict a response", list(conf_low = p$estimate - qt(.975, p$df) * p$std_error))
p <- rubin(lapply(logistic, function(m) with(predict(m, new, se.fit = TRUE), list(fit, se.fit, 115))))
keep("predict a probability", list(estimate = plogis(p$estimate), conf_low = plogis(p$estimate - qt(.975, p$df) * p$std_error)))
keep("emmeans", rubin(lapply(linear, function(m) with(summary(emmeans::emmeans(m, "a", at = list(x = mean(stacked$x)))), list(emmean, SE, df))))[1:3])

keep("t_test", rubin(each(function(d) with(t.test(y2 ~ b, d), list(-diff(estimate), stderr, parameter)))))
keep("paired t_test", rubin(each(function(d) with(t.test(d$y2, d$x, paired = TRUE), list(estimate, stderr, parameter)))))
p <- mice::pool.scalar(atanh(sapply(copies, function(d) cor(d$x, d$y2))), rep(1 / 117, 5))
keep("correlate", list(estimate = tanh(p$qbar), df = p$df, fmi = p$fmi, conf_low = tanh(p$qbar - qt(.975, p$df) * sqrt(p$t))))
keep("mediate", rubin(each(function(d) {
  a <- coef(summary(lm(y2 ~ x, d)))[2, ]
  b <- coef(summary(lm(y ~ y2 + x, d)))
  total <- coef(summary(lm(y ~ x, d)))[2, ]
  list(c(b[3, 1], a[1] * b[2, 1], total[1]), c(b[3, 2], sqrt(a[1]^2 * b[2, 2]^2 + b[2, 1]^2 * a[2]^2), total[2]), c(117, Inf, 118))
})))

keep("moderated mediate", rubin(each(function(d) {
  first <- lm(y2 ~ x * z, d)
  second <- lm(y ~ y2 + x, d)
  b <- coef(second)["y2"]
  weights <- rbind(c(0, 1, 0, 3), c(0, 1, 0, 7), c(0, 0, 0, 1))
  a <- drop(weights %*% coef(first))
  list(a * b, sqrt(a^2 * vcov(second)["y2", "y2"] + b^2 * diag(weights %*% vcov(first) %*% t(weights))), Inf)
})))

# For the table in docs/models.md, each analysis is made from the pooled coefficients and their total covariance.
right <- ~ x * z + a + I(z^2)
crossed <- list(
  `lm, pooled` = each(function(d) lm(y ~ x * z + a + I(z^2), d, weights = w)),
  `glm, pooled` = each(function(d) glm(event ~ x * z + a + I(z^2), binomial, d, control = tight)),
  `lmer, pooled` = each(function(d) lme4::lmer(y ~ x * z + a + I(z^2) + (1 | many), d, control = exact))
)
for (name in names(crossed)) {
  fits <- crossed[[name]]
  keep_as <- function(analysis, value) keep(paste(name, analysis), value)
  Q <- sapply(fits, if (name == "lmer, pooled") lme4::fixef else coef)
  U <- lapply(fits, function(m) as.matrix(vcov(m)))
  b <- rowMeans(Q)
  V <- Reduce(`+`, U) / 5 + 1.2 * cov(t(Q))
  grid <- function(...) emmeans::qdrg(right, stacked, b, V, df = Inf, ...)
  figures <- function(e) with(summary(e), list(estimate = emmean, std_error = SE))
  wald <- function(L) drop(L %*% b)^2 / drop(L %*% V %*% L)
  unit <- function(term) 1 * (names(b) == term)
  keep_as("table", list(estimate = b, std_error = sqrt(diag(V))))
  keep_as("anova", list(statistic = c(wald(unit("I(z^2)")), wald(unit("x:z")))))
  keep_as("hypothesis", list(statistic = wald(unit("x") - unit("z"))))
  keep_as("emmeans", figures(emmeans::emmeans(grid(), "a")))
  keep_as("tukey_hsd", list(estimate = c(b["aMid"], b["atop"], b["atop"] - b["aMid"]),
                            std_error = sqrt(c(V["aMid", "aMid"], V["atop", "atop"], sum(V[4:5, 4:5] * c(1, -1, -1, 1))))))
  keep_as("effects", figures(emmeans::emmeans(grid(at = list(x = c(8, 12))), "x")))
  slope <- unit("x") + 3 * unit("x:z")
  keep_as("simple_slopes", list(estimate = sum(slope * b), std_error = sqrt(drop(slope %*% V %*% slope))))
  turn <- car::deltaMethod(setNames(b, paste0("b", 1:7)), "-(b3 + 10 * b7) / (2 * b6)", unname(V))
  keep_as("turning_points", list(estimate = turn$Estimate, std_error = turn$SE))
  R <- cov2cor(solve(Reduce(`+`, Map(function(u, m) solve(u) * if (name == "glm, pooled") 1 else sigma(m)^2, U, fits)))[-1, -1])
  keep_as("vif", list(vif = sapply(list(1, 2, 3:4, 5, 6), function(j) det(R[j, j, drop = FALSE]) * det(R[-j, -j]) / det(R))))
}

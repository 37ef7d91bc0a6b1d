library(lavaan)
mroz <- dataset("mroz")
bfi <- dataset("bfi")[1:500, ]
models <- list(
  serial = list("mroz", "educw ~ a*educwm + agew; experience ~ d*educw + educwm + agew\nhearnw ~ b*experience + educw + educwm; adb := a*d*b"),
  constrained = list("mroz", "educw ~ p*educwm + p*educwf # parents\nhearnw ~ educw +\n  0.05*experience\nwageh ~ educw; hearnw ~ 1"),
  product = list("mroz", "hearnw ~ educw + experience + educw:experience + educwm; hoursw ~ hearnw"),
  latent = list("bfi", "A =~ A2 + A1 + A3 + A5; C =~ C1 + l*C2 + l*C3 + C4; N =~ NA*N1 + N2 + N3; N ~~ 1*N\nC ~ A + age; N ~ A; A1 ~~ C4"),
  higher = list("bfi", "A =~ A2 + A3 + A5; E =~ O1 + O4 + O5; C =~ C1 + C2 + C3; G =~ A + E + C; O =~ O3; O ~ G"),
  growth = list("bfi", "i =~ 1*N1 + 1*N2 + 1*N3 + 1*N4; s =~ 0*N1 + 1*N2 + 2*N3 + 3*N4; N1 + N2 + N3 + N4 ~ 0*1; i + s ~ 1"),
  feedback = list("mroz", "educw ~ educh + educwm + educwf; educh ~ educw + wageh; educw ~~ educh"),
  robust = list("mroz", "educw ~ a*educwm + educwf; hearnw ~ b*educw + experience; ab := a*b", estimator = "MLM", meanstructure = FALSE),
  binary = list("mroz", "work ~ b*educw + city + agew; educw ~ a*educwm + agew; city ~ educwm; ab := a*b", ordered = c("work", "city")),
  ordinal = list("bfi", "A =~ A2 + A3 + A4 + A5; N =~ N1 + N2 + N3; N ~ A", ordered = c("A2", "A3", "A4", "A5", "N1", "N2", "N3")),
  mixed = list("bfi", "education ~ age + gender; O1 ~ education + gender; O3 ~ O1 + age", ordered = c("education", "O3")),
  probit_paths = list("mroz", "work ~ educwm + educw + city; educw ~ educwm; city ~ educwm", ordered = c("city", "work")),
  mixed_factor = list("bfi", "A =~ A2 + A3 + A4 + A5; A2 ~~ v*A2; A3 ~~ v*A3; A2 ~ 4*1", ordered = c("A4", "A5")),
  ordinal_covariates = list("bfi", "N =~ N1 + N2 + N3 + N4; N ~ age + gender", ordered = c("N1", "N2", "N3", "N4")),
  robust_factors = list("bfi", "A =~ A2 + A3 + A5; N =~ N1 + l*N2 + l*N3", estimator = "MLM", meanstructure = FALSE),
  robust_means = list("bfi", "N =~ N1 + N2 + N3 + N4; N ~ age + gender; N1 ~ 1", estimator = "MLM", meanstructure = TRUE)
)
fitted <- function(m, ...) do.call(sem, c(list(paste(m[[2]], ...), get(m[[1]])), m[-(1:2)]))
for (name in names(models)) {
  fit <- fitted(models[[name]])
  p <- subset(parameterEstimates(fit, standardized = TRUE), se > 0)
  keep(paste("model", name), list(data = models[[name]][[1]], text = models[[name]][[2]], ordered = c("", models[[name]]$ordered),
    key = paste(p$lhs, p$op, ifelse(p$op == ":=", "", p$rhs))))
  keep(paste("tidy", name), list(estimate = p$est, std_error = p$se, std_all = p$std.all))
  m <- fitMeasures(fit)
  wanted <- c(chisq = "chisq", df = "df", cfi = "cfi", tli = "tli", rmsea = "rmsea", rmsea_low = "rmsea.ci.lower", rmsea_high = "rmsea.ci.upper",
    aic = "aic", bic = "bic", chisq_scaled = "chisq.scaled", cfi_scaled = "cfi.scaled", tli_scaled = "tli.scaled",
    rmsea_scaled = "rmsea.scaled", rmsea_low_scaled = "rmsea.ci.lower.scaled", rmsea_high_scaled = "rmsea.ci.upper.scaled", srmr = "srmr")
  keep(paste("glance", name), as.list(setNames(m[wanted], names(wanted))[wanted %in% names(m)]))
}
extra <- c(latent = "; A2 ~~ A3", robust = "; hearnw ~ educwm", ordinal = "; A2 ~~ A3; A4 ~~ N3")
for (name in names(extra)) {
  t <- anova(fitted(models[[name]]), fitted(models[[name]], extra[name]))
  keep(paste("anova", name), list(statistic = t[["Chisq diff"]], df = t[["Df diff"]]))
}

# Each case is a model, lineal's restrictions, and lavaan's, with labels for the parameters that have none.
wald <- list(
  labels = list("serial", c("a = b", "d = 0.1"), "a == b; d == 0.1", ""),
  defined = list("serial", "adb = 0", "adb == 0", ""),
  paths = list("serial", c("hearnw~educw = 0", "educw~educwm = 2*hearnw~educwm"), "u == 0; a == 2*v", "; hearnw ~ u*educw + v*educwm"),
  loadings = list("latent", c("A=~A3 = A=~A5", "l = 1", "A1~~C4 = 0"), "u == v; l == 1; w == 0", "; A =~ u*A3 + v*A5; A1 ~~ w*C4"),
  robust = list("robust", c("ab = 0.1", "educw~educwf = a"), "ab == 0.1; u == a", "; educw ~ u*educwf"),
  intercept = list("robust_means", "N1~1 = 3", "u == 3", "; N1 ~ u*1"),
  ordered = list("binary", c("ab = 0", "work~city = 0"), "ab == 0; u == 0", "; work ~ u*city")
)
for (name in names(wald)) {
  case <- wald[[name]]
  test <- lavTestWald(fitted(models[[case[[1]]]], case[[4]]), case[[3]])
  keep(paste("wald", name), list(model = case[[1]], restrictions = case[[2]], statistic = test$stat, df = test$df))
}

slopes <- function(m, weights) {
  estimate <- c(weights %*% coef(m))
  error <- sqrt(diag(weights %*% vcov(m) %*% t(weights)))
  margin <- qt(0.975, df.residual(m)) * error
  list(estimate = estimate, std_error = error, statistic = estimate / error,
    p_value = 2 * pt(-abs(estimate / error), df.residual(m)), conf_low = estimate - margin, conf_high = estimate + margin)
}
keep("total numeric", slopes(lm(y ~ x + k + b, survey), rbind(c(0, 1, 0, 0))))
keep("total factor", slopes(lm(y ~ a + k, survey), diag(4)[2:3, ]))
keep("total moderated", slopes(lm(y ~ x * z + k, survey), cbind(0, 1, 0, 0, c(2, 7))))
keep("total probit", list(estimate = coef(glm(event ~ x + k, binomial("probit"), survey, control = list(epsilon = 1e-14)))["x"]))

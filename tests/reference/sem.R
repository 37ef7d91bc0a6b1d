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
  mixed = list("bfi", "education ~ age + gender; O1 ~ education + gender; O3 ~ O1 + age", ordered = c("education", "O3"))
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
    aic = "aic", bic = "bic", chisq_scaled = "chisq.scaled", if (name != "robust") c(cfi_scaled = "cfi.scaled"),
    if (!name %in% c("binary", "mixed")) c(srmr = "srmr"))
  keep(paste("glance", name), as.list(setNames(m[wanted], names(wanted))[wanted %in% names(m)]))
}
extra <- c(latent = "; A2 ~~ A3", robust = "; hearnw ~ educwm", ordinal = "; A2 ~~ A3; A4 ~~ N3")
for (name in names(extra)) {
  t <- anova(fitted(models[[name]]), fitted(models[[name]], extra[name]))
  keep(paste("anova", name), list(statistic = t[["Chisq diff"]], df = t[["Df diff"]]))
}

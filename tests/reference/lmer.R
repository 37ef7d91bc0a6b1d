# Linear mixed models on unbalanced classes within schools, crossed with raters.
library(lmerTest)
set.seed(31)
class <- rep(1:36, 3 + rpois(36, 6))
n <- length(class)
d <- data.frame(
  school = sprintf("s%d", (class - 1) %% 9 + 1), room = (class - 1) %/% 9 + 1, class = class,
  rater = sample(LETTERS[1:12], n, TRUE), x = round(rnorm(n, 2), 2), z = round(rnorm(n), 2),
  a = sample(c("low", "mid", "top"), n, TRUE, c(.5, .3, .2)), arm = c("p", "q", "r")[sample(3, 36, TRUE)][class],
  w = round(runif(n, .3, 3), 1), o = round(runif(n), 2)
)
draw <- function(g, sd) rnorm(nlevels(factor(g)), 0, sd)[factor(g)]
d$y <- round(with(d, 3 + draw(school, 1.5) + draw(class, 1) + draw(rater, .8) + x * (.5 + draw(class, .6)) +
  z * draw(rater, .5) + (a == "top") * (1 + draw(class, 1.5)) + (a == "mid") * draw(class, 1.5) + rnorm(n)), 2)
d$z[c(4, 50)] <- NA
write.csv(d, file.path(folder, "classes.csv"), row.names = FALSE, na = "", quote = FALSE)

control <- lmerControl("bobyqa", optCtrl = list(rhoend = 1e-11, maxfun = 1e5))
keep_fit <- function(name, m) {
  table <- coef(summary(m))
  keep(paste("tidy", name), list(term = rownames(table), estimate = table[, 1], std_error = table[, 2], df = table[, 3]))
  keep(paste("glance", name), list(log_lik = c(logLik(m)), aic = AIC(m), bic = BIC(m), sigma = sigma(m), n = nobs(m)))
  v <- as.data.frame(VarCorr(m))
  keep(paste("components", name), list(sd = sort(v$sdcor[is.na(v$var2)]), correlation = sort(v$sdcor[!is.na(v$var2)])))
  keep(paste("fitted", name), list(fitted = head(fitted(m), 12), resid = head(resid(m), 12)))
}
formulas <- c(
  "y ~ x + arm + (1 | class)", "y ~ x * arm + (x | class)", "y ~ x + (x || class)", "y ~ x + (0 + x | class)",
  "y ~ x + (1 | school/room)", "y ~ a + (a | class)", "y ~ 0 + a + (0 + a | class)", "y ~ x + (1 | class:a)",
  "y ~ x + z + (x | class) + (z | rater) + (1 | school)", "y ~ poly(x, 2) + (scale(x) | class) + (1 | class:a)"
)
for (formula in formulas) {
  keep_fit(paste("REML", formula), lmer(as.formula(formula), d, control = control))
  keep_fit(paste("ML", formula), lmer(as.formula(formula), d, REML = FALSE, control = control))
}
keep_fit("weighted", lmer(y ~ x + (x | class) + (1 | rater), d, weights = w, offset = o, control = control))

m <- lmer(y ~ x + a * arm + (x | class) + (1 | rater), d, control = control)
of_anova <- function(t) list(term = rownames(t), statistic = t$`F value`, df = t$NumDF, df_residual = t$DenDF)
keep("anova satterthwaite", of_anova(anova(m)))
keep("anova kenward-roger", of_anova(anova(m, ddf = "Kenward-Roger")))
table <- coef(summary(m, ddf = "Kenward-Roger"))
keep("kenward-roger", list(std_error = table[, 2], df = table[, 3]))
joint <- contest(m, diag(10)[c(2, 5), ])
keep("joint", list(statistic = joint$`F value`, df_residual = joint$DenDF))
effects <- as.data.frame(ranef(m))
keep("random effects", list(level = effects$grp, term = effects$term, estimate = effects$condval, std_error = effects$condsd))
tests <- ranova(m)
keep("random tests", list(log_lik = tests$logLik, df = tests$Df, statistic = tests$LRT))
shares <- performance::r2_nakagawa(m)
keep("shares", list(r2_marginal = shares[[2]], r2_conditional = shares[[1]], icc = performance::icc(m)[[1]]))
new <- data.frame(x = 1:3, a = "mid", arm = "q", class = c(2, 99, 5), rater = c("B", "C", "new"))
keep("predict", list(estimate = predict(m, new, allow.new.levels = TRUE)))
keep("predict fixed", list(estimate = predict(m, new, re.form = NA)))

small <- lmer(y ~ x + (1 | class), d, control = control)
tests <- anova(m, small, lm(y ~ x, d))
keep("compare", list(n_parameters = tests$npar, log_lik = tests$logLik, statistic = tests$Chisq, df = tests$Df))

m <- lmer(y ~ x + (x | class) + (1 | rater), d, control = control)
limits <- confint(profile(m, "theta_", signames = FALSE))
limits <- limits[order(!startsWith(rownames(limits), "sd")), ]
keep("profile", list(conf_low = limits[, 1], conf_high = limits[, 2]))

# Repeated measures. The trial has unequal groups, a covariate, and errors that are far from spherical.
set.seed(31)
people <- data.frame(id = sprintf("p%02d", 1:23), arm = rep(c("drug", "placebo", "talk"), c(10, 7, 6)),
                     sex = rep_len(c("f", "m", "f"), 23)[c(2:23, 1)], age = round(runif(23, 20, 70)))
trial <- merge(people, expand.grid(week = c(0, 2, 6, 12), hand = c("left", "right"), stringsAsFactors = FALSE))
own <- function(sd) rnorm(23, 0, sd)[match(trial$id, people$id)]
trial$y <- round(with(trial, 30 + own(3) + age / 10 + week * (own(.25) - .5 * (arm == "drug")) +
                        (hand == "right") * (1 + own(1)) + rnorm(184)), 2)
write.csv(trial, file.path(folder, "trial.csv"), row.names = FALSE, quote = FALSE)
trial$centred <- trial$age - mean(people$age)
trial[c("id", "arm", "sex", "hand", "week")] <- lapply(trial[c("id", "arm", "sex", "hand", "week")], factor)

fitted <- function(formula, data = trial) afex::aov_car(formula, data, factorize = FALSE, fun_aggregate = mean)
tests <- function(m, correction = "GG", observed = NULL) {
  t <- anova(m, correction = correction, es = c("ges", "pes"), observed = observed)
  list(df = t$`num Df`, df_residual = t$`den Df`, mse = t$MSE, statistic = t$F, p_value = t$`Pr(>F)`,
       partial_eta_squared = t$pes, generalized_eta_squared = t$ges)
}
full <- fitted(y ~ arm * sex + Error(id / (week * hand)))
ancova <- fitted(y ~ arm * centred + Error(id / (week * hand)))
mixed <- fitted(y ~ arm + Error(id / (week * hand)))
keep("tests full", tests(full))
keep("tests hf", tests(full, "HF"))
keep("tests none", tests(full, "none"))
keep("tests observed", tests(full, observed = "sex"))
keep("tests covariate", tests(ancova))
keep("tests additive", tests(fitted(y ~ arm + sex + Error(id / (week * hand)))))
keep("tests averaged", tests(fitted(y ~ arm + Error(id / week), trial[-c(3, 50), ])))
keep("tests incomplete", tests(fitted(y ~ arm + Error(id / (week * hand)), trial[-c(3, 50), ])))
keep("tests within only", tests(fitted(log(y) ~ Error(id / (week * hand)))))

# R's series for the p-value has the number of responses where it needs that of contrasts, so it gets contrasts alone.
wide <- tapply(trial$y, trial[c("id", "week")], mean)
mauchly <- mauchly.test(lm(wide %*% contr.poly(4) ~ people$arm))
epsilons <- summary(mixed)$pval.adjustments["week", c("GG eps", "HF eps")]
keep("sphericity", list(statistic = mauchly$statistic, p_value = mauchly$p.value, gg_epsilon = epsilons[1], hf_epsilon = epsilons[2]))

means <- function(grid) with(summary(grid, infer = TRUE), list(estimate = predict(grid), std_error = SE, df = df, conf_low = lower.CL))
keep("means", means(emmeans::emmeans(full, ~ week | arm)))
keep("adjusted means", means(emmeans::emmeans(ancova, ~ arm | hand)))
keep("pairs", means(pairs(emmeans::emmeans(full, ~ arm | week), reverse = TRUE)))
keep("trends", means(emmeans::contrast(emmeans::emmeans(full, ~ week | arm), "poly")))
keep("slopes", means(emmeans::emtrends(lm(wide ~ arm * age, people), "rep.meas", "age")))
keep("groups at each week", with(emmeans::joint_tests(emmeans::emmeans(mixed, ~ arm | week), by = "week"), list(statistic = F.ratio, df_residual = df2)))
plain <- lm(y ~ arm * sex + hand, trial)
keep("simple effects of a regression", with(emmeans::joint_tests(emmeans::emmeans(plain, ~ arm | sex), by = "sex"), list(statistic = F.ratio, df = df1)))
keep("weeks in each group", list(statistic = sapply(1:3, function(group) {
  h <- car::linearHypothesis(lm(wide ~ 0 + people$arm), diag(3)[group, ], P = contr.poly(4))
  sum(diag(h$SSPH)) / (sum(diag(h$SSPE)) / 20)
})))
bars <- afex::afex_plot(fitted(y ~ Error(id / week)), "week", error = "within", return = "data")$means
keep("bars", list(estimate = bars$y, conf_low = bars$lower))

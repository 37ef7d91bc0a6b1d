library(glmnet)
d <- survey
searched <- function(m, ...) {
  s <- step(m, trace = 0, ...)
  list(names = names(coef(s)), steps = nrow(s$anova), aic = AIC(s))
}
whole <- na.omit(d)
keep("step both", searched(lm(y ~ (x + z + a + b)^2 + k + many, d), direction = "both"))
keep("step forward", searched(lm(y ~ 1, whole), scope = ~ (x + z + a + b)^2 + m, direction = "forward"))
keep("step bic", searched(lm(y ~ x + k + a * e, d, weights = w), scope = list(lower = ~k, upper = ~ . + z * a + b), k = log(120)))
keep("step origin", searched(lm(y ~ 0 + e + b + x + k, d)))
keep("step logistic", searched(glm(event ~ x * b + z + a + k, binomial, d), direction = "both"))
keep("step gamma", searched(glm(y ~ x + k + a * z + e, Gamma("log"), d), direction = "both"))

wide <- cbind(d["y"], round(sin(outer(1:120, 1:18, function(i, j) i * j^1.5)) + d$x / 6 + (1:18)[col(matrix(0, 120, 18))] %% 3 * d$y / 20, 3))
write.csv(setNames(wide, c("y", paste0("v", 1:18))), file.path(folder, "subsets.csv"), row.names = FALSE, quote = FALSE)
for (p in c(9, 18)) {
  s <- summary(leaps::regsubsets(wide[1 + 1:p], wide$y, nvmax = p))
  keep(paste("subsets", p), list(r_squared = s$rsq, cp = s$cp, adj_r_squared = s$adjr2))
}

# LMG from its definition: every order in which an interaction follows its parts.
terms <- c("x", "z", "a", "z:a")
orders <- Filter(function(o) anyDuplicated(o) == 0 && match(4, o) > max(match(2:3, o)), asplit(expand.grid(1:4, 1:4, 1:4, 1:4), 1))
r2 <- function(t) summary(lm(reformulate(c("1", terms[t]), "y"), d, weights = w))$r.squared
keep("lmg", list(lmg = rowMeans(sapply(orders, function(o) diff(sapply(0:4, function(k) r2(o[seq_len(k)])))[order(o)]))))

fold <- seq_len(120) %% 4 + 1
x <- model.matrix(~ x + z + k + a * b + many, d)[, -1]
nets <- list(
  lasso = list(y = d$y, alpha = 1), ridge = list(y = d$y, alpha = 0, weights = d$w),
  net = list(y = d$y, alpha = .3, penalty.factor = +(colnames(x) != "x")),
  binomial = list(y = d$event, alpha = 1, family = "binomial"),
  poisson = list(y = d$count, alpha = .5, family = "poisson", offset = log(d$w))
)
record <- function(name, cv) {
  keep(paste("net", name), list(estimate = as.numeric(coef(cv)), lambda_min = cv$lambda.min, lambda_1se = cv$lambda.1se))
  keep(paste("curve", name), lapply(list(lambda_ = cv$lambda, loss = cv$cvm, std_error = cv$cvsd), head, 30))
}
for (name in names(nets)) record(name, do.call(cv.glmnet, c(list(x = x, foldid = fold, thresh = 1e-14), nets[[name]])))
many <- sin(outer(1:40, 1:400, function(i, j) i * j^1.5))
for (alpha in c(1, .2)) {
  record(paste("wide", alpha), cv.glmnet(many, 3 * many[, 5] - 2 * many[, 9] + d$z[1:40] / 4, alpha = alpha, foldid = fold[1:40], thresh = 1e-14))
}

held_out <- function(f, family) {
  p <- numeric(120)
  for (k in 1:4) p[fold == k] <- predict(glm(f, family, d[fold != k, ], weights = k + 1), d[fold == k, ], type = "response")
  p
}
p <- held_out(y ~ x * a, gaussian)
keep("cv lm", list(mse = weighted.mean((d$y - p)^2, d$k + 1), mae = weighted.mean(abs(d$y - p), d$k + 1)))
p <- held_out(event ~ x + a, binomial)
keep("cv glm", list(log_loss = -weighted.mean(dbinom(d$event, 1, p, log = TRUE), d$k + 1),
  auc = as.numeric(pROC::auc(rep(d$event, d$k + 1), rep(p, d$k + 1)))))

set.seed(1)
b <- boot::boot(d, function(d, i) coef(lm(count ~ z, d[i, ]))[2], 40000)
keep("bca", list(std_error = sd(b$t), conf_low = boot::boot.ci(b, type = "bca")$bca[4], conf_high = boot::boot.ci(b, type = "bca")$bca[5]))

cars <- dataset("mtcars")[names(mtcars)]
keep("step fits", searched(lm(mpg ~ 1, cars), scope = list(lower = lm(mpg ~ 1, cars), upper = lm(mpg ~ ., cars))))
keep("step columns", searched(lm(lang ~ 1, MASS::nlschools), scope = ~ IQ + class + GS + SES + COMB))
keep("step pairs", searched(lm(mpg ~ wt + hp + qsec, cars), scope = ~ .^2))

classified <- function(truth, scores, threshold, level = .95) {
  m <- caret::confusionMatrix(factor(scores > threshold, c(FALSE, TRUE)), factor(truth == 1), positive = "TRUE")
  limits <- binom.test(sum(diag(m$table)), sum(m$table), conf.level = level)$conf.int
  list(accuracy = m$overall["Accuracy"], conf_low = limits[1], conf_high = limits[2], kappa = m$overall["Kappa"],
       p_value = m$overall["AccuracyPValue"], base_rate = m$overall["AccuracyNull"],
       balanced_accuracy = m$byClass["Balanced Accuracy"], sensitivity = m$byClass["Sensitivity"])
}
risk <- fitted(glm(event ~ x + b, binomial, d))
keep("confusion fit", classified(d$event, risk, .5))
keep("confusion level", classified(d$event, d$x, 13, .8))
keep("confusion perfect", classified(d$event, d$event, .5))
keep("confusion reversed", classified(d$event, 1 - d$event, .5))
keep("confusion counts", classified(rep(d$event, d$k), rep(fitted(glm(event ~ x + b, binomial, d, weights = k)), d$k), .5))

# Korn and Graubard's interval from its definition, with sandwich's variance of the share of hits.
effective <- function(scores, weights, units) {
  m <- lm(as.numeric((scores > .5) == d$event) ~ 1, weights = weights)
  p <- unname(coef(m))
  n <- min(p * (1 - p) / c(sandwich::vcovCL(m, units, type = "HC0")), 120) * (qt(.975, 119) / qt(.975, length(unique(units)) - 1))^2
  list(accuracy = p, conf_low = qbeta(.025, n * p, n - n * p + 1), conf_high = qbeta(.975, n * p + 1, n - n * p))
}
keep("confusion clusters", effective(risk, rep(1, 120), d$site))
keep("confusion weights", effective(fitted(glm(event ~ x + b, binomial, d, weights = w)), d$w, 1:120))

library(emmeans)
d <- survey
spread <- function(v) mean(v) + -1:1 * sd(v)
table_of <- function(s) {
  s <- summary(s, infer = TRUE)
  list(estimate = s[[attr(s, "estName")]], std_error = s$SE, conf_low = s[[attr(s, "clNames")[1]]])
}
three <- lm(y ~ x * z * b + a, d)
slopes <- emtrends(three, ~ z * b, "x", at = list(z = spread(d$z)))
keep("three-way", table_of(slopes))
keep("percentiles", table_of(emtrends(three, ~z, "x", at = list(z = quantile(d$z, c(.16, .5, .84))))))
logistic <- glm(event ~ x * z + b, binomial, d, control = glm.control(1e-14))
keep("logistic", table_of(emtrends(logistic, ~z, "x", at = list(z = c(2, 7)))))
m <- lm(y ~ a * z + x, d)
keep("robust", table_of(emtrends(m, ~a, "z", vcov. = sandwich::vcovHC(m))))
keep("differences", table_of(pairs(emtrends(m, ~a, "z"), reverse = TRUE)))
keep("groups", table_of(pairs(emmeans(m, ~ a | z, at = list(z = spread(d$z))), reverse = TRUE, adjust = "none")))
keep("wrapped", table_of(emtrends(lm(y ~ log(x) * scale(z), d), ~z, "x", at = list(z = 3:4), delta.var = 1e-7)))
keep("rate", table_of(emtrends(lm(y ~ poly(x, 3), d), ~x, "x", at = list(x = spread(d$x)), delta.var = 1e-7)))
g <- nlme::gls(y ~ x * z, d, weights = nlme::varExp(form = ~z))
keep("gls", with(car::deltaMethod(coef(g), "x + 2 * `x:z`", vcov(g)), list(estimate = Estimate, std_error = SE)))
keep("effects", table_of(emmeans(three, ~ x * z, at = list(x = c(5, 15), z = spread(d$z)), weights = "proportional")))
keep("effects logistic", table_of(emmeans(logistic, ~ x * b, at = list(x = c(5, 15)), type = "response")))

bounds <- function(m, pred, ...) list(bound = sort(do.call(interactions::johnson_neyman, list(m, pred, "z", plot = FALSE, ...))$bounds))
d$top <- +(d$a == "top")
m <- lm(y ~ top * z + x, d)
keep("jn", bounds(m, "top"))
keep("jn robust", bounds(m, "top", vmat = sandwich::vcovHC(m)))
keep("jn fdr", bounds(m, "top", control.fdr = TRUE))
keep("jn logistic", bounds(logistic, "x", df = "normal"))

cubic <- lm(sin(z) + m / 5 ~ z + I(z^2) + I(z^3), d)
turns <- sapply(c("-", "+"), function(sign) {
  unlist(car::deltaMethod(cubic, sprintf("(-b2 %s sqrt(b2^2 - 3 * b1 * b3)) / (3 * b3)", sign), parameterNames = paste0("b", 0:3))[1:2])
})
turns <- turns[, order(turns[1, ])]
keep("turns", list(estimate = turns[1, ], std_error = turns[2, ]))

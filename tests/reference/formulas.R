library(splines)
d <- transform(survey, day = as.Date(day))
rights <- c(
  "1", "x - 1", "-1 + a + b", "0 + x + a + 1", "x + a - x", "b:a + a", "a:b", "a:x + b:x", "x:a + a:b", "a/b/x",
  "(a + b)/x", "a/(b + x)", "b %in% a", "a + (b + x) %in% a", "(a + b + x)^3 - a:b:x", "(x + z) * (a + b)",
  "0 + x:a + b", "0 + a * b", "0 + x + x:a", "a:b:x + a:b", "a * e", "many * x", "flag * x", "0 + flag + b",
  "(x + z + k + m)^2", "(x + z) ** 2", "I(x^2/z) + I(-z^-2) + I(k %% 2) + I(x %/% 3)", "I(2^-z*3 - -k)", "(x > 10) * z",
  "I(x > 9 & z <= 4 | !flag)", "I(m > 0 | x > 3)", "I(x * !flag)", "I(a == 'top') + I(e %in% c('p', 'z'))",
  "I(k %in% 1:2)", "I(x * 1e5) + I(z / .001)", "log(x, 2) + log(z, base = 3) + exp(-z) + abs(m) + sqrt(k)",
  "sin(2 * pi * x / 12) + round(z, 1) + floor(x) + pmax(m, 0) + qlogis(z / 10)", "factor(k)", "factor(k / 4)",
  "factor(a, levels = c('top', 'low', 'Mid'))", "factor(b, labels = c('no', 'yes'))", "ordered(many)",
  "ordered(a) * b", "I(ordered(a) >= 'Mid')", "relevel(factor(a), 'top')", "relevel(factor(a), ref = 2)",
  "as.numeric(factor(a))", "as.numeric(flag) + as.integer(z)", "interaction(a, b)", "C(factor(a), sum) * x",
  "C(factor(many), helmert)", "cut(x, c(-Inf, 8, 11.5, Inf))", "cut(z, 0:3 * 3, right = FALSE)",
  "cut(z, breaks = c(1, 4, 9), labels = c('lo', 'hi'), include.lowest = TRUE)", "cut(z, seq(0, 9, 3), labels = FALSE)",
  "scale(x) * scale(m)", "scale(x, scale = FALSE) + scale(z, FALSE) + scale(k, 1, 2)", "poly(x, 4) * a",
  "a:poly(x, 2):b", "poly(x, 1) + poly(z, degree = 2, raw = T)", "poly(x, z, degree = 2)", "poly(x, 2):poly(z, 2)",
  "ns(x, 4)", "splines::ns(x, df = 1)", "ns(z, knots = c(3, 5), Boundary.knots = c(2, 8))", "0 + ns(x, 3, intercept = TRUE)",
  "bs(x, df = 6)", "bs(z, knots = 5, degree = 1) * b", "ns(m, 3)", "cbind(x, z) + cbind(k^2, log(w))",
  "x + offset(z) + offset(log(w))", "ifelse(x > 10, x - 10, 0) + ifelse(flag, 'yes', 'no')", "is.na(m)", "day",
  "I(day > '2024-06-01')", "I(x - mean(x)) * I(z / sd(z))", "cut(x, 4)", "cut(x * 100, 3)", "I(x > median(x)) + rank(z)",
  "cut(x, quantile(x, 0:3 / 3), include.lowest = TRUE)"
)
# Predicting a few rows must give their fitted values; R's own predict() computes many transforms anew.
for (right in rights) {
  m <- lm(as.formula(paste("y ~", right)), d)
  keep(paste("y ~", right), c(coefficient_table(m)[1:3], list(predicted = fitted(m)[c("5", "9", "30")])))
}

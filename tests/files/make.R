# Writes the files that the reader's tests open: Rscript tests/files/make.R, from the project's root.
# The spreadsheets are then saved by LibreOffice: soffice --headless --convert-to xlsx (xls, ods) study.fods
library(haven)
setwd("tests/files")
plain <- data.frame(
  score = c(3.5, 4.25, NA, 6, 1234.5, 2), n = c(1L, 2L, NA, 4L, 5L, 6L),
  town = c("Zürich", "None", NA, "Köln", "None", "Köln"), day = as.Date("2024-01-12") + 0:5
)
write.table(plain, "rownames.dat", fileEncoding = "UTF-8")
write.csv2(plain, "european.csv", fileEncoding = "CP1252")

arms <- c(placebo = 1, low = 2, high = 3)
coded <- plain
attr(coded$score, "label") <- "Test score"
coded$rating <- labelled(c(1, 4, 7, 2, 5, 3), c(never = 1, always = 7))
coded$arm <- labelled_spss(c(3, 1, 2, 9, 1, 3), c(arms, refused = 9), na_values = 9, label = "Treatment arm")
write_sav(coded, "study.sav")
saveRDS(tibble::as_tibble(coded), "labelled.rds")
coded$arm <- labelled(c(3, 1, 2, tagged_na("r"), 1, 3), c(arms, refused = tagged_na("r")), label = "Treatment arm")
write_dta(coded, "study.dta")
write_xpt(plain, "study.xpt")
write_sas(plain, "study.sas7bdat")

study <- cbind(plain, arm = factor(c("high", "placebo", "low", NA, "placebo", "high"), names(arms)),
  done = c(TRUE, NA, FALSE, TRUE, TRUE, FALSE), at = as.POSIXct("2024-01-12 08:30", "UTC") + 0:5)
attr(study$score, "label") <- "Test score"
saveRDS(study, "study.rds")
version <- 2
save(study, version, file = "study.RData")
save(study, mtcars, file = "two.RData")

visits <- data.frame(
  y = c(2, 4, 3, 6), seen = as.POSIXct("2024-03-01 00:30", "Europe/Berlin") + c(0, 60, 86400, 86460),
  due = as.Date("2024-03-01") + c(0, Inf, 1, 2)
)
visits$m <- cbind(a = 1:4, b = 5:8)
visits$inner <- data.frame(k = c("w", "x", "y", "z"))
visits$tags <- list(1:2, "a", NULL, 3)
visits$lt <- as.POSIXlt(visits$seen)
fit <- lm(y ~ seen, visits)
helper <- compiler::cmpfun(function(x) x + 1)
place <- new.env()
save(fit, helper, place, visits, file = "awkward.RData")

d <- data.frame(x = 1:3, y = c(2, 4, 5))
counts <- glm(y ~ x, poisson, d)
bytes <- structure(as.raw(1:5), note = "five")
homes <- list(.BaseNamespaceEnv, as.environment("package:stats"), as.environment("package:stats"))
nested <- compiler::cmpfun(eval(bquote(function(x) .(compiler::cmpfun(function(y) y + 1))(x))))
many <- as.pairlist(1:2000)
suppressWarnings(save(counts, bytes, homes, nested, many, d, file = "models.RData"))
save(bytes, d, file = "ascii.RData", ascii = TRUE)

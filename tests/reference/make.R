# Writes R's answers for the tests: Rscript tests/reference/make.R [AREA ...], from the project's root.
# Each AREA.R calls keep(name, value); the values go to AREA.json, one to a line.
invisible(icuSetCollate(locale = "en_US"))
folder <- "tests/reference"

dataset <- function(name) {
  read.csv(sprintf("src/lineal/data/datasets/%s.csv", name), check.names = FALSE, na.strings = "")
}

# Unbalanced factors, missing values, zero weights and an empty cell (a = "low" never meets e = "z").
make_survey <- function(n = 120) {
  set.seed(20)
  d <- data.frame(
    x = round(rnorm(n, 10, 3), 2), z = round(runif(n, 1, 9), 2), k = rpois(n, 2),
    a = sample(c("low", "Mid", "top"), n, TRUE, c(.5, .3, .2)), b = sample(c("u", "v"), n, TRUE, c(.6, .4)),
    e = sample(c("p", "q", "z"), n, TRUE), many = sample(letters[1:9], n, TRUE), flag = runif(n) < .4,
    site = sample(sprintf("s%02d", 1:15), n, TRUE), w = round(runif(n, .2, 3), 1), m = round(rnorm(n), 2)
  )
  d$e[d$a == "low" & d$e == "z"] <- "p"
  d$y <- round(5 + .5 * d$x + (d$a == "top") * d$z / 2 + (d$b == "v") + rnorm(n) * (1 + d$z / 4), 2)
  d$y2 <- round(d$y / 3 + d$z / 5 + (d$a == "Mid") + rnorm(n), 2)
  d$event <- rbinom(n, 1, plogis((d$x - 10) / 3 + (d$b == "v") - .5))
  d$count <- rnbinom(n, mu = exp(d$z / 5 + (d$a == "top") / 2), size = 2)
  d$w0 <- replace(d$w, c(3, 40, 77), 0)
  d$m[c(2, 17, 55, 90)] <- NA
  d$day <- format(as.Date("2024-01-01") + sample(400, n))
  d
}
write.csv(make_survey(), file.path(folder, "survey.csv"), row.names = FALSE, na = "", quote = FALSE)
survey <- read.csv(file.path(folder, "survey.csv"), na.strings = "")

coefficient_table <- function(m, covariance = vcov(m), df = df.residual(m)) {
  estimate <- coef(m)
  error <- sqrt(diag(covariance))[names(estimate)]
  list(term = names(estimate), estimate = estimate, std_error = error, p_value = 2 * pt(-abs(estimate / error), df))
}

areas <- commandArgs(TRUE)
if (!length(areas)) areas <- setdiff(sub("[.]R$", "", dir(folder, "[.]R$")), "make")
if (length(areas) > 1) {
  # A process for each, as some packages change how others behave.
  for (area in areas) stopifnot(system2(file.path(R.home("bin"), "Rscript"), c(file.path(folder, "make.R"), area)) == 0)
} else {
  lines <- character()
  keep <- function(name, value) {
    json <- jsonlite::toJSON(lapply(value, function(v) unname(if (is.factor(v)) as.character(v) else c(v))),
                             digits = I(12), na = "string")
    lines <<- c(lines, paste0(jsonlite::toJSON(name, auto_unbox = TRUE), ": ", json))
  }
  suppressMessages(suppressWarnings(source(file.path(folder, paste0(areas, ".R")), local = new.env())))
  writeLines(c("{", paste(lines, collapse = ",\n"), "}"), file.path(folder, paste0(areas, ".json")))
}

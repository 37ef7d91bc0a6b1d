# Rscript answer.R SHARED QUESTIONS ANSWERS: runs each question's code on its data, and writes a line of JSON for it.
invisible(icuSetCollate(locale = "en_US"))
paths <- commandArgs(TRUE)
source(paths[1])

answer <- function(line) {
  question <- jsonlite::fromJSON(line)
  # In the global environment, where the packages that refit a model look for its data.
  assign("d", as.data.frame(question$data), globalenv())
  current$condition <- 1
  current$sandwich <- FALSE
  options(contrasts = c("contr.treatment", "contr.poly"))
  reply <- tryCatch(
    {
      columns <- suppressMessages(suppressWarnings(eval(parse(text = question$code), globalenv())))
      columns <- lapply(Filter(Negate(is.null), as.list(columns)), function(column) I(as.vector(column)))
      list(columns = columns, condition = current$condition)
    },
    excuse = function(e) list(excuse = conditionMessage(e)),
    error = function(e) list(refusal = conditionMessage(e))
  )
  jsonlite::toJSON(reply, digits = I(17), na = "string", auto_unbox = TRUE)
}
writeLines(vapply(readLines(paths[2]), answer, ""), paths[3])

# Holds a job's data, read from the working folder, and answers each request with one line.
# Usage: Rscript glmnet.R FAMILY L1_RATIO TOLERANCE FOLDS
suppressMessages(library(glmnet))
glmnet.control(fdev = 0, devmax = 1) # fit every alpha of the grid

arguments <- commandArgs(trailingOnly = TRUE)
folds <- as.integer(arguments[4])
read <- function(name) readBin(name, "double", file.size(name) / 8)
y <- read("y")
lambda <- read("lambda")
x <- if (file.exists("p")) {
  sparseMatrix(i = read("i"), p = read("p"), x = read("x"), index1 = FALSE)
} else {
  matrix(read("x"), nrow = length(y))
}
fit <- function(method, ...) {
  method(x, y, family = arguments[1], alpha = as.numeric(arguments[2]), lambda = lambda,
         thresh = as.numeric(arguments[3]), standardize = FALSE, maxit = 1e7, ...)
}
invisible(gc())

requests <- file("stdin", "r")
while (length(request <- readLines(requests, 1))) {
  reply <- 0
  if (request == "fit" && folds) {
    model <- fit(cv.glmnet, foldid = ceiling(seq_along(y) * folds / length(y)))
  } else if (request == "fit") {
    model <- fit(glmnet)
  } else if (request == "write") {
    if (folds) reply <- model$lambda.min
    coefs <- if (folds) coef(model, s = reply) else coef(model)
    writeBin(as.vector(if (is.list(coefs)) do.call(cbind, coefs) else coefs), "coef")
  }
  cat(format(reply, digits = 17), "\n")
  flush(stdout())
}

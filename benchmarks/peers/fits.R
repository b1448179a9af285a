# An R peer on one split: fits.R PEER TRAIN TEST
# It prints CPU seconds from vectors to a fitted model, the same to predictions, and the RMSE.

arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))
read <- function(path) read.table(path, col.names = c("user", "item", "rating"))
train <- read(arguments[2])
test <- read(arguments[3])

recosystem <- function(train) {
  model <- Reco()
  options <- list(dim = 10, costp_l2 = 0.1, costq_l2 = 0.1, lrate = 0.1, niter = 20,
                  nthread = 1, verbose = FALSE)
  model$train(data_memory(train$user, train$item, train$rating), opts = options)
  function(pairs) model$predict(data_memory(pairs$user, pairs$item), out_memory())
}

# On the residuals of regularised user and item effects, as soft_impute is.
soft_impute <- function(train) {
  cells <- function(x) Matrix::sparseMatrix(train$user + 1, train$item + 1, x = x, dims = c(943, 1682))
  centre <- mean(train$rating)
  rated <- cells(1)
  centred <- cells(train$rating - centre)
  users <- numeric(943)
  for (epoch in 1:10) {
    items <- as.vector(Matrix::colSums(centred) - users %*% rated) / (Matrix::colSums(rated) + 10)
    users <- as.vector(Matrix::rowSums(centred) - rated %*% items) / (Matrix::rowSums(rated) + 15)
  }
  baseline <- function(pairs) centre + users[pairs$user + 1] + items[pairs$item + 1]
  residuals <- new("Incomplete", cells(train$rating - baseline(train)))
  fit <- softImpute(residuals, rank.max = 30, lambda = 14, type = "als")
  function(pairs) baseline(pairs) + impute(fit, pairs$user + 1, pairs$item + 1)
}

peer <- list(recosystem = recosystem, softImpute = soft_impute)[[arguments[1]]]
cpu <- function() sum(proc.time()[c("user.self", "sys.self")])
set.seed(1)
# R would compile the functions above on their second call, which is the timed one.
invisible(compiler::enableJIT(0))
invisible(peer(train))  # so that first calls are not timed
started <- cpu()
predict <- peer(train)
fitted <- cpu()
predictions <- predict(test)
ended <- cpu()
predictions[is.na(predictions)] <- mean(train$rating)
cat(fitted - started, ended - started, sqrt(mean((pmin(5, pmax(1, predictions)) - test$rating)^2)), "\n")

# Seconds that limma plus IHW, and CARS if it is installed, take on a matrix that is already in memory.
# Usage: Rscript peers.R VALUES TREATED CONTROLS REPEATS
suppressPackageStartupMessages({
  library(limma)
  library(IHW)
})
arguments <- commandArgs(trailingOnly = TRUE)
treated <- rep(c(TRUE, FALSE), as.integer(arguments[2:3]))
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), ncol = length(treated), byrow = TRUE)

best <- function(work) min(replicate(as.integer(arguments[4]), system.time(work())[["elapsed"]]))
moderated <- function() eBayes(lmFit(values, cbind(1, treated)), trend = TRUE, robust = TRUE)

fit <- moderated()
cat("limma", best(moderated), "\n")
cat("IHW", best(function() ihw(fit$p.value[, 2], fit$Amean, 0.05)), "\n")
if (requireNamespace("CARS", quietly = TRUE) && nrow(values) <= 10000) {
  cat("CARS", best(function() CARS::CARS(values[, treated], values[, !treated], 0.05, option = "regular")), "\n")
}

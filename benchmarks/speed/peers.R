# Seconds that R's packages take on a matrix that is already in memory: the best of a few runs, once R is warm.
# Usage: Rscript peers.R VALUES SHEET RUNS PEER ...
suppressPackageStartupMessages(library(limma))
arguments <- commandArgs(trailingOnly = TRUE)
sheet <- read.delim(arguments[2], stringsAsFactors = TRUE)
values <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), ncol = nrow(sheet), byrow = TRUE)
design <- model.matrix(~condition, sheet)

moderated <- function(y, ...) eBayes(lmFit(y, design, ...), trend = TRUE, robust = TRUE)
peers <- list(
  limma = moderated,
  "limma+IHW" = function(y) with(moderated(y), IHW::ihw(p.value[, 2], Amean, 0.05)),
  edgeR = function(y) {
    counts <- edgeR::DGEList(y)
    counts <- edgeR::calcNormFactors(counts[edgeR::filterByExpr(counts, design), , keep.lib.sizes = FALSE])
    edgeR::glmQLFTest(edgeR::glmQLFit(edgeR::estimateDisp(counts, design), design))
  },
  DESeq2 = function(y) DESeq2::results(DESeq2::DESeq(DESeq2::DESeqDataSetFromMatrix(y, sheet, ~condition))),
  duplicateCorrelation = function(y) {
    correlation <- duplicateCorrelation(y, design, block = sheet$block)$consensus
    lmFit(y, design, block = sheet$block, correlation = correlation)
  }
)

for (name in arguments[-(1:3)]) {
  seconds <- function(y) system.time(suppressMessages(peers[[name]](y)))[["elapsed"]]
  seconds(head(values, 3000))
  cat(name, min(replicate(as.integer(arguments[3]), seconds(values))), "\n")
}

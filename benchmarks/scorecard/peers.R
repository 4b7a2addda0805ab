# limma and IHW on each folder that peers.py has written. Usage: Rscript peers.R METHOD,METHOD FOLDER...
suppressPackageStartupMessages(library(limma))
arguments <- commandArgs(trailingOnly = TRUE)
methods <- strsplit(arguments[1], ",")[[1]]

read_matrix <- function(path, columns) {
  matrix(readBin(path, "double", file.size(path) / 8), ncol = columns, byrow = TRUE)
}

moderated <- function(values, design) {
  # limma warns of every feature whose missing values leave a nuisance coefficient undefined.
  suppressWarnings(eBayes(lmFit(values, design), trend = TRUE, robust = TRUE))
}

weighted <- function(p, covariate, alpha) {
  known <- !is.na(p)
  covariate[is.na(covariate)] <- median(covariate, na.rm = TRUE)
  p[known] <- IHW::adj_pvalues(suppressMessages(IHW::ihw(p[known], covariate[known], alpha)))
  p
}

for (folder in arguments[-1]) {
  task <- read.delim(file.path(folder, "task.tsv"))
  design <- model.matrix(~., read.delim(file.path(folder, "design.tsv")))
  values <- read_matrix(file.path(folder, "values"), nrow(design))
  if (task$counts) {
    rows <- which(edgeR::filterByExpr(values, design))
    counts <- edgeR::calcNormFactors(edgeR::DGEList(values[rows, ]))
    fit <- eBayes(lmFit(voom(counts, design), design), robust = TRUE)
  } else {
    rows <- seq_len(nrow(values))
    fit <- moderated(values, design)
  }
  p <- unname(fit$p.value[, "treated"])
  result <- data.frame(row = rows - 1L, effect = unname(fit$coefficients[, "treated"]), p_value = p)
  result$limma <- p.adjust(p, "BH")
  if ("ihw-level" %in% methods) result$`ihw-level` <- weighted(p, fit$Amean, task$alpha)
  if ("ihw-parent" %in% methods && file.exists(file.path(folder, "parents"))) {
    parents <- read_matrix(file.path(folder, "parents"), nrow(design))[rows, ]
    measured <- rowSums(!is.na(parents)) > 0
    parent_p <- rep(NA, length(p))
    parent_p[measured] <- moderated(parents[measured, ], design)$p.value[, "treated"]
    result$`ihw-parent` <- weighted(p, parent_p, task$alpha)
  }
  write.table(result, file.path(folder, "result.tsv"), sep = "\t", quote = FALSE, row.names = FALSE)
}

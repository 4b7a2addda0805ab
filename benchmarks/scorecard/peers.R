# The peers on each folder that peers.py has written. Usage: Rscript peers.R METHOD,METHOD FOLDER...
suppressPackageStartupMessages(library(limma))
arguments <- commandArgs(trailingOnly = TRUE)
methods <- strsplit(arguments[1], ",")[[1]]

for (folder in arguments[-1]) {
  task <- read.delim(file.path(folder, "task.tsv"), colClasses = c(counts = "logical", block = "character"))
  sheet <- read.delim(file.path(folder, "sheet.tsv"))
  design <- model.matrix(as.formula(task$formula), sheet)
  tested <- grep(task$tested, colnames(design))
  path <- file.path(folder, "values")
  values <- matrix(readBin(path, "double", file.size(path) / 8), ncol = nrow(sheet), byrow = TRUE)
  rows <- which(if (task$counts) edgeR::filterByExpr(values, design) else rowSums(!is.na(values)) > 1)
  values <- values[rows, ]
  result <- data.frame(row = integer(), method = character())
  record <- function(method, effect, p, q = p.adjust(p, "BH")) {
    result <<- rbind(result, data.frame(row = rows - 1L, method, effect, p_value = p, q_value = q))
  }

  # limma warns of every feature whose missing values leave a coefficient undefined.
  fit <- suppressWarnings(if (task$counts) {
    counts <- edgeR::calcNormFactors(edgeR::DGEList(values))
    lmFit(voom(counts, design), design)
  } else if (nzchar(task$block)) {
    block <- sheet[[task$block]]
    lmFit(values, design, block = block, correlation = duplicateCorrelation(values, design, block = block)$consensus)
  } else {
    lmFit(values, design)
  })
  fit <- suppressWarnings(eBayes(fit[, tested], trend = !task$counts, robust = TRUE))
  effect <- if (length(tested) == 1) fit$coefficients[, 1] else NA
  p <- if (length(tested) == 1) fit$p.value[, 1] else fit$F.p.value
  if ("limma" %in% methods) record("limma", effect, p)
  if ("IHW" %in% methods) { # limma's p-values, weighted by the features' level
    q <- p
    q[!is.na(p)] <- IHW::adj_pvalues(suppressMessages(IHW::ihw(p[!is.na(p)], fit$Amean[!is.na(p)], task$alpha)))
    record("IHW", effect, p, q)
  }
  if ("edgeR" %in% methods && task$counts) {
    test <- edgeR::glmQLFTest(edgeR::glmQLFit(edgeR::estimateDisp(counts, design), design, robust = TRUE), tested)
    record("edgeR", test$table$logFC, test$table$PValue)
  }
  if ("DESeq2" %in% methods && task$counts) {
    fitted <- suppressMessages(DESeq2::DESeq(DESeq2::DESeqDataSetFromMatrix(values, sheet, design), quiet = TRUE))
    test <- DESeq2::results(fitted, name = colnames(design)[tested], alpha = task$alpha)
    record("DESeq2", test$log2FoldChange, test$pvalue, test$padj)
  }
  write.table(result, file.path(folder, "result.tsv"), sep = "\t", quote = FALSE, row.names = FALSE)
}

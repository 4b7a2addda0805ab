# limma's fry on the values, design and sets in a folder. It writes the q-values, and the best of its times.
suppressMessages(library(limma))
for (folder in commandArgs(trailingOnly = TRUE)) {
  design <- cbind(1, readBin(file.path(folder, "treated"), "integer", 1e4))
  values <- matrix(readBin(file.path(folder, "values"), "double", 1e7), ncol = nrow(design), byrow = TRUE)
  members <- matrix(readBin(file.path(folder, "members"), "integer", 2e7), nrow = 2)
  sets <- split(members[2, ], members[1, ])
  seconds <- numeric()
  for (run in seq_len(as.integer(Sys.getenv("RUNS")))) {
    seconds[run] <- system.time(found <- fry(values, sets, design, sort = "none"))[["user.self"]]
  }
  write.table(data.frame(set = names(sets), p = found$PValue, q = found$FDR, seconds = min(seconds)),
              file.path(folder, "found.tsv"), sep = "\t", row.names = FALSE)
}

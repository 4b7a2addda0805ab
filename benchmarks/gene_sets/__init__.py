"""The gene-set test on real noise, beside limma's fry: `python -m benchmarks.gene_sets`."""

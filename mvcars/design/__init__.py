"""A sheet and options in; a model matrix and hypotheses out, or the reason why not."""

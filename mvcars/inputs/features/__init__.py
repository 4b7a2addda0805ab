"""Which rows are features, and what each is called."""

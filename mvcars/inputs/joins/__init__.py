"""What is joined to the primary rows by name: parents, facts and genes."""

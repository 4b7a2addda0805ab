"""The types that every other part shares. This package imports none of them."""

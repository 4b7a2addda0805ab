"""The sample sheet, and which of a table's columns is which sample."""

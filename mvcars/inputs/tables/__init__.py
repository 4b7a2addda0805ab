"""Bytes to cells: any file or DataFrame as a table. Nothing here knows a program or a sample."""

"""Readers of tables, public data sets and danmaku."""

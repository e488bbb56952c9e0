"""Gets public data sets and puts them under DVC."""

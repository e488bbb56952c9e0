"""Versions and aliases in MLflow, and the rule that moves them."""

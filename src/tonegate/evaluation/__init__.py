"""Measures a bundle and reports on it."""

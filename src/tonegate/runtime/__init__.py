"""Scores text with a bundle. Imports are relative, so a copy works under any name."""

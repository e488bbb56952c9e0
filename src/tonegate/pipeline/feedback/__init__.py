"""Brings the feedback table into runs, and takes a forgotten comment out of a workspace."""

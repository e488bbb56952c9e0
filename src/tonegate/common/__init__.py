"""Plumbing that every part shares: files, the terminal, HTTP, settings and the workspace."""

"""Speaks the protocol of Google's Perspective API (commentanalyzer v1alpha1)."""

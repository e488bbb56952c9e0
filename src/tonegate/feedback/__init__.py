"""Moderators' decisions and captured comments: written by serving, read by the pipeline."""

"""From source files to clean rows that are split for training."""

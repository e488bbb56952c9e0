"""The stages that score an exported model: its thresholds, and its report."""

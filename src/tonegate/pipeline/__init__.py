"""Everything that needs the `pipeline` extra."""

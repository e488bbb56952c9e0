"""`params.yaml` as typed, frozen settings."""

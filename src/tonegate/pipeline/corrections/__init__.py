"""Users' own labels: sheets to fill in, and what comes back."""

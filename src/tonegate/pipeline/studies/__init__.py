"""Experiments that compare networks and settings, and the page that reports them."""

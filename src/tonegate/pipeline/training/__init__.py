"""Fits a network and turns it into a bundle."""

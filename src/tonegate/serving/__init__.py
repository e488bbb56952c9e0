"""The HTTP API, the stand-in for Perspective, and the web page."""

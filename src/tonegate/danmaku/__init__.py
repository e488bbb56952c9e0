"""Bullet comments: their formats, crawlers and timelines."""

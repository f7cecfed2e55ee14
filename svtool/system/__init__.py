"""A whole trained system in memory: audio in, decisions out."""

"""Escaped HTML and plain text, for screens and exports alike."""

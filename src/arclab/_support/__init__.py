"""Plumbing that knows nothing of parsing."""

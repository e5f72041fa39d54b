"""Checks that return findings about a document."""

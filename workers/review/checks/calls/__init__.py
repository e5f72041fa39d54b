"""Checks on the calls under review."""

"""Agents' runs cut into turns, and copies of those with planted defects."""

"""Judges: models that the operator names to rule on a case."""

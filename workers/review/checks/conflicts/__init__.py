"""The seven types of conflict, each with the strategy that settles it."""

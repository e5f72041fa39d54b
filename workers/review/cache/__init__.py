"""The verdict cache, and the worker that fills it."""

"""Spans, in each tracing convention, and the events that they join into."""

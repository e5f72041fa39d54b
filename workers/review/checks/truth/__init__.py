"""The operator's truth source."""

"""Readers that turn foreign forms and files into events."""

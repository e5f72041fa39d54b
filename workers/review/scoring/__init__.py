"""Laya's scorer: how likely an output is to stray from its sources."""

"""Meaning graphs: parsing sentences, aligning them, and naming what differs."""

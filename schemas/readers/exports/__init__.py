"""The files that evaluation and tracing tools export. `unpacking.py` chooses among them."""

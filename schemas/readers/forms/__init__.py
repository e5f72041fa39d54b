"""One small reader for each vendor's form of a message. `reading.py` chooses among them."""

"""An event's claims and evidence."""

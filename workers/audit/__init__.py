"""The worker that fills the database, and the estimates and trends that are made from it."""

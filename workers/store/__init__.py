"""The SQL database: its tables, migrations, and what reads and writes them."""

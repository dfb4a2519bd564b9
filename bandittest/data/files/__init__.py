"""Reading files: where the table is in each kind, and its cells."""

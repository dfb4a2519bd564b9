"""Pictures of plain arrays and tables. Results say what to draw."""

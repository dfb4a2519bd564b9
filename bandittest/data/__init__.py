"""From a formula and a table to a validated log."""

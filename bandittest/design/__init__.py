"""What a design states before any row is seen: when it looks, and when it stops."""

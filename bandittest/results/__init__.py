"""What results share: a summary, an HTML form, a tidy table and a plot."""

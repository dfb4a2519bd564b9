"""What users call: the designs, compare, live trials and the search for the best arm."""

"""The re-randomization test: keep the reports in order, and re-run the declared rule on them."""

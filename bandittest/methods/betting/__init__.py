"""The exact anytime test, by betting on each arm's mean."""

"""Measurements of speed, accuracy and error rates; see docs/measurements.md."""

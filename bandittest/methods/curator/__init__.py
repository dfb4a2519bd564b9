"""Tests from the noisy sums that a trusted curator releases."""

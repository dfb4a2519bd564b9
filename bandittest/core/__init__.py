"""What every layer shares: types, argument checks, limits, compilation and the unit scale."""

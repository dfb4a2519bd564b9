"""The methods of inference, as pure functions of a validated log."""

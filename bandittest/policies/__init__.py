"""Rules that assign arms."""

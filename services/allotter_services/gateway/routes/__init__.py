"""The routes, grouped by what they reach."""

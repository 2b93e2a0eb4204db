"""The `allotter` command."""

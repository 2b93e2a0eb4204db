"""The HTTP face of every pool: commands, views, live decisions and the dashboard."""

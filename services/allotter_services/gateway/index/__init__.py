"""What the dashboard asks of a view, kept in memory and brought up to date by reading only the rows that changed."""

"""`allotter apply`: how a pool differs from files, and the commands that end the difference."""

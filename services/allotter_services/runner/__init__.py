"""Runs a command on a grant, here or over ssh. An ordinary client of the pool: it imports only the public package."""

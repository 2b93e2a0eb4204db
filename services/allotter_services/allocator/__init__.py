"""The service that decides commands. `owner.py` holds the whole commit order."""

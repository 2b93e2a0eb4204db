"""The ledger, and `apply`, the one way to change it. Nothing here searches or chooses."""

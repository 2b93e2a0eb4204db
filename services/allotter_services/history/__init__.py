"""Working with a pool's past: deciding it again, checking it, and asking what held when."""

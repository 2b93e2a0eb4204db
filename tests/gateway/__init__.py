"""A package, so that the services that these tests share stop when the last of them ends."""

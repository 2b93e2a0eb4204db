"""The services and tools of allotter. Nothing in this package is public Python."""

"""What the measures share: workloads, and ways to drive the core and the services."""

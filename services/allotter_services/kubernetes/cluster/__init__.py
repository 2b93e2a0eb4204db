"""A copy of the cluster, as far as it decides where pods may go."""

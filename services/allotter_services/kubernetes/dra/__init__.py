"""Dynamic resource allocation: the devices that ResourceSlices list, and the claims on them."""

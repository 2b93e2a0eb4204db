"""The compiled part of the matcher. Every value is an int64, and a name is the 63-bit hash of it."""

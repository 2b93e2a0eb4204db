"""Typed events, and the records that they carry."""

"""Streams of decisions: one reader for each pool, fanned out to all who follow it."""

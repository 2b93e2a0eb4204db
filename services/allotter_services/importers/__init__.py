"""Turns what other systems know about a cluster into commands. One module or package for each outside format."""

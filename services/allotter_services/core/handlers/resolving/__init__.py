"""From what a command says to what a decision carries: one spelling, one unit, nothing left implicit."""

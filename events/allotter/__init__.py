"""What producers and consumers import: commands, decisions, amounts, the envelope and the client."""

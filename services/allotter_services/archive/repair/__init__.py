"""Gets a stopped pool going again: saves what can be trusted to a file, and writes the topics anew from that."""

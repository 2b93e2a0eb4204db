"""One module for each family of subcommands. Each imports what is heavy only when its command runs."""

"""The Faust app that applies each pool's decisions to a ledger, and writes to Redis the rows they touched."""

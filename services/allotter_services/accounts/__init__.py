"""Who used what: books kept from a pool's decisions, and their sums over any period."""

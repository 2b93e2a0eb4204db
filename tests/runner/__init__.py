"""A package, so that its pool is stopped once these tests are over."""

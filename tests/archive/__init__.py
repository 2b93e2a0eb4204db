"""A package, so that its allocator is stopped once these tests are over."""

"""The deterministic core: no server, clock or random source. docs/architecture.md describes its layers."""

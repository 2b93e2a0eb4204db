"""The projector's child process, for the work that must not slow the views: usage, and the outlook of waiting work."""

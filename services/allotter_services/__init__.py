"""The services and tools of allotter. Nothing in this package is public Python."""

from allotter_services import native

native.prefer_compiled()

"""Generates the folder `schemas` from the models: `python -m allotter_services.schemas schemas`."""

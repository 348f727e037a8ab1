"""Thin commands over the Python API; one module each."""

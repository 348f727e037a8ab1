"""Labelled pictures: reading, checking, splitting, writing and rendering them."""

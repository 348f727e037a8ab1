"""Find, measure and sort screws, nuts and washers."""

__version__ = "0.1.0"

"""Experiments: scoring a model, studies with error bars, and their reports."""

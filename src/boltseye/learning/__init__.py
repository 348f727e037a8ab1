"""Labels from a few examples, with no training: a part takes the name of the examples that it resembles."""

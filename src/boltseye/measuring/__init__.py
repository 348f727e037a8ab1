"""The second look, from detections to parts: read, fit, classify, pose. Start at measure.py."""

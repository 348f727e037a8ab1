"""From detections to measured parts, in one pass: read, fit, classify, pose."""

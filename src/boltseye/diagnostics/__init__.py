"""Finding out what is wrong: self-checks, recordings, replays and timings."""

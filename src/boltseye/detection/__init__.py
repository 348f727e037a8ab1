"""From a picture to oriented boxes: letterbox, networks, decoders and suppression."""

"""The catalogue: kinds, symmetry, standard dimensions and resting poses."""

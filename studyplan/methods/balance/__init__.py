"""Ways to give the classes of a training set equal weight."""

"""Steps that choose a model's features by the outcome."""

"""Steps that replace a model's features by a few components."""

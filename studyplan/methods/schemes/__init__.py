"""Ways to validate a model."""

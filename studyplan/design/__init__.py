"""Sample size, and the layout of batches."""

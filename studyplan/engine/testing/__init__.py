"""The tests of each feature, and what builds on them."""

"""The methods that a plan can name: one small module each, found by `registry`."""

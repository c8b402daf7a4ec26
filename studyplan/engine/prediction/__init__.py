"""Trains, tunes and validates a plan's model."""

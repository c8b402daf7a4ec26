"""Corrections for testing many features."""

"""Reads the files at hand, and gives the rules their evidence."""

"""Freezes a plan, and compares a later one with it."""

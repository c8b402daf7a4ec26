"""Resolves what a plan leaves open, checks it, and runs its stages."""

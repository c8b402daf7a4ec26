"""Settles what a plan leaves open, and refuses what it cannot honour. The matrix is never read here."""

"""Filters and preprocessing: fits them, accounts for them, and shows what they did."""

"""Exploratory methods: components, maps and clusters. None of them gets the outcome."""

"""Turns what the exploratory methods found into paragraphs, tables and charts."""

"""Drafts a plan from the files."""

"""Judges what someone else did: claims, mended plans, and repeated runs."""

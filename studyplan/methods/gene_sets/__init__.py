"""Tests of gene sets, which build on the per-feature tests."""

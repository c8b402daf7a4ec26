"""Prediction models."""

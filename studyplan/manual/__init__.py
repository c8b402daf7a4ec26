"""The reference pages, written from the models and the rules themselves."""

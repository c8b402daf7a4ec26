"""The plan: its models, and the loader that remembers where each value was written."""

"""The rules: one module a family, one class a rule."""

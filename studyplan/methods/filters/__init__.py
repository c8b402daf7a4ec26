"""Steps that drop features."""

"""Steps that correct for batches and drift."""

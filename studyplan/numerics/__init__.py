"""Pure array code. Modules that `check` needs import numpy only."""

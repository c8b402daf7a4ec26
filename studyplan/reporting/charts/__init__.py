"""One class for each kind of chart that a stage can hand to the report."""

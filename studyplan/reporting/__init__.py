"""From the run record alone to figures, HTML and PDF."""

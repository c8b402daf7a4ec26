"""The final model, and the new samples and external cohorts that it scores."""

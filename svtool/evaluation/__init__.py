"""From scores to error rates and plots."""

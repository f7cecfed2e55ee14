"""From features to statistics and vectors."""

"""From a recording's features to one vector."""

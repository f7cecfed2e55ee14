"""Running work on threads or a cluster, and the EM loop."""

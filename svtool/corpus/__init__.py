"""Audio, data directories, trial lists and corpus layouts."""

"""Back ends, from vectors to scores: transforms, PLDA, SVMs, score normalisation, calibration."""

"""Our HDF5 archives, score files and model files; and interchange with Kaldi and NumPy."""

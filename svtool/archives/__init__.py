"""HDF5 archives and model files."""

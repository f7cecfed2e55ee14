"""One function per command: files in, files out. `svtool.stages.train_ubm` is `train-ubm`."""

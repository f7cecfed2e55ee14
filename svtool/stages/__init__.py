"""One function per command: files in, files out. `svtool.api` gathers them."""

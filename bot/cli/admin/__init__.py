"""The workings of `setup` and `doctor`."""

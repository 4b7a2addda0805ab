"""The speed and memory of `mvcars.analyze`."""

"""The parts of a model file: its archive, its object graph and the values in it."""

"""The parts that `check` and `bisect` are made of. docs/methods/gate.md explains the method."""

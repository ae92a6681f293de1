"""Is the head worse than the base under any options? docs/methods/gate.md explains the method."""

"""The application layer: the only place that wires a workflow together."""

"""OpenTelemetry: tracing the questions of a run, and sending its scores."""

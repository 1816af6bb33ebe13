"""OpenTelemetry: tracing the questions of a run, sending its scores, and reading recorded traffic as rows."""

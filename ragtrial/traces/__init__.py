"""Reading OpenTelemetry trace files as rows."""

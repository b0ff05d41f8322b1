"""Receives, stores and shows OpenTelemetry traces and the tool calls in them."""

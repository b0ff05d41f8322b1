"""The pages under Tracing."""

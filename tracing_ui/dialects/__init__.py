"""Plain spans to tool calls and model calls, one module an instrumentation. No Django."""

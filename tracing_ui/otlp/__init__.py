"""OTLP/HTTP bodies to plain spans, and the replies that the protocol asks for. No Django."""

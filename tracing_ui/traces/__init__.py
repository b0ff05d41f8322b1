"""The receiver, stored spans, captures, tool calls and their pages."""

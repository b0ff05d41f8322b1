"""The sample agent and the scenarios that `callsheet demo` plays against it."""

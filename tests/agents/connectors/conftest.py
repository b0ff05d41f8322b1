import os

# The SDK reads this when it is imported.
os.environ["OTEL_INSTRUMENTATION_A2A_SDK_ENABLED"] = "false"

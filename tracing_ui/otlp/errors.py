class Refused(Exception):
    """A whole request is turned away. `retry_after` is set only where sending it again can help."""

    def __init__(self, status: int, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status, self.message, self.retry_after = status, message, retry_after

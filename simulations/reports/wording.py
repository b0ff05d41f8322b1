"""Figures as a reader sees them."""


def percent(share: float | None) -> str:
    """Rounding never turns nearly all into 100%, nor a few into 0%."""
    if share is None:
        return ""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"

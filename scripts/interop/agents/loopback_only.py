"""Imported first by each program, so that nothing it does can leave this machine."""

import sys

LOOPBACK = ("127.0.0.1", "::1", "localhost", "", None)


def _refuse_other_hosts(event: str, arguments: tuple) -> None:
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if (host.decode() if isinstance(host, bytes) else host) not in LOOPBACK:
        print(f"Refused a connection to {host}", file=sys.stderr)
        raise PermissionError(f"{host} is not on loopback")


sys.addaudithook(_refuse_other_hosts)

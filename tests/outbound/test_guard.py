"""The resolver and the sockets are fakes: nothing here opens a connection."""

import socket
import threading

import httpcore
import pytest

from simulations.outbound.guard import Policy, UrlRefused, check_url
from simulations.outbound.http import CallFailed, request
from simulations.outbound.network import Deadline, Network

OPEN, CLOSED = Policy(allow_private=True), Policy(allow_private=False)
PUBLIC, OTHER_PUBLIC = "93.184.216.34", "93.184.216.35"
NEVER = [
    "169.254.1.1",
    "fe80::1",
    "::ffff:169.254.1.1",
    "::ffff:a9fe:101",
    "64:ff9b::a9fe:101",
    "2002:a9fe:101::",
    "fd00:ec2::254",
    "100.100.100.200",
]
PRIVATE = ["127.0.0.1", "0.0.0.0", "::", "::1", "10.1.2.3", "100.64.0.1", "fc00::1", "fec0::1", "::ffff:10.1.2.3"]


@pytest.fixture(autouse=True)
def no_real_network(monkeypatch):
    monkeypatch.delattr(socket, "getaddrinfo")
    monkeypatch.delattr(socket, "create_connection")


class Fake(httpcore.NetworkBackend, httpcore.NetworkStream):
    def __init__(self, *addresses, down=()):
        self.addresses, self.down = list(addresses), down
        self.lookups, self.connected, self.written, self.sni = 0, [], b"", None

    def resolve(self, host, port):
        self.lookups += 1
        return self.addresses

    def connect_tcp(self, host, port, timeout=None):
        self.connected.append(host)
        if host in self.down:
            raise httpcore.ConnectError("Connection refused")
        return self

    def start_tls(self, ssl_context, server_hostname=None, timeout=None):
        self.sni = server_hostname
        return self

    def write(self, buffer, timeout=None):
        self.written += buffer

    def read(self, max_bytes, timeout=None):
        return b"HTTP/1.1 204 No Content\r\n\r\n"

    def close(self):
        pass

    def get(self, policy, url="https://agent.test:8443/chat", seconds=10):
        network = Network(self.resolve, self)
        return request("GET", url, headers={}, policy=policy, deadline=Deadline(seconds), max_bytes=9, network=network)


@pytest.mark.parametrize(
    "url",
    [
        *("", "agent.test/chat", "ftp://agent.test", "http://", "http://me:pw@agent.test", "http://agent.test:99999"),
        *("http://a..test", "http://[::1", "http://agent.test/\n", "http://my agent.test", "http://xn--/"),
        *(
            "http://2851995905",
            "http://0xa9fe0101",
            "http://0251.0376.1.1",
            "http://169.254.257",
            "http://169.254.1.1.",
        ),
        *(f"http://[{address}]" if ":" in address else f"http://{address}" for address in NEVER),
    ],
)
def test_url_is_refused_without_a_lookup(url):
    with pytest.raises(UrlRefused):
        check_url(url)


@pytest.mark.parametrize("host", ["localhost:9000", "my_agent", "[::1]:9000", "bücher.test", "agent.test."])
def test_ordinary_host_is_reached(host):
    assert Fake("127.0.0.1").get(OPEN, f"http://{host}/chat").status == 204


@pytest.mark.parametrize("address", [*NEVER, "fe80::1%eth0"])
def test_one_link_local_address_refuses_the_host_whatever_the_policy(address):
    fake = Fake(PUBLIC, address)
    with pytest.raises(CallFailed, match="never calls"):
        fake.get(Policy(True, ("agent.test", "0.0.0.0/0", "::/0")))
    assert not fake.connected


@pytest.mark.parametrize("address", PRIVATE)
def test_private_address_needs_the_operator_s_leave(address):
    fake = Fake(PUBLIC, address)
    with pytest.raises(CallFailed, match="private address"):
        fake.get(Policy(False, ("other.test", "gent.test", "192.168.0.0/16")))
    assert not fake.connected
    assert Fake(address).get(OPEN).status == 204


@pytest.mark.parametrize("entry", ["Agent.Test", "10.0.0.0/8", "10.1.2.3"])
def test_allow_list_takes_names_and_ranges(entry):
    assert Fake("10.1.2.3").get(Policy(False, (entry,))).status == 204


def test_checked_address_is_the_one_connected_to_under_the_host_s_name():
    fake = Fake(PUBLIC, OTHER_PUBLIC, down=[PUBLIC])
    fake.get(CLOSED)
    assert (fake.lookups, fake.connected, fake.sni) == (1, [PUBLIC, OTHER_PUBLIC], "agent.test")
    assert b"Host: agent.test:8443\r\n" in fake.written


def test_failed_connection_names_the_host_but_not_the_query():
    with pytest.raises(CallFailed, match=r"^Could not connect to agent.test: connection refused.$"):
        Fake(PUBLIC, down=[PUBLIC]).get(CLOSED, "http://agent.test/chat?key=secret")
    with pytest.raises(CallFailed, match="not found"):
        Fake().get(CLOSED)


def test_silent_resolver_ends_at_the_deadline():
    fake, done = Fake(), threading.Event()
    fake.resolve = lambda host, port: done.wait(30) and []
    with pytest.raises(CallFailed, match="timed out"):
        fake.get(CLOSED, seconds=0.05)
    done.set()

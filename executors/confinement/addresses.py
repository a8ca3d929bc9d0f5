"""Which addresses a confined agent may connect to. No I/O."""

from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Ip = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# `is_global` passes these, at least in some Python versions. The second is Azure's host agent.
_NOT_PUBLIC = tuple(map(ip_network, ("192.0.0.0/24", "168.63.129.16/32", "2001::/23")))


def plain(text: str) -> Ip:
    """The address that a packet ends up at: IPv6 has several ways to spell an IPv4 address."""
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def is_among(host: str, port: int, patterns: Collection[str]) -> bool:
    """`*.example.com` is every name below that one. A pattern with no port has them all."""
    name = host.lower().removesuffix(".")
    spellings = (name, f"{name}:{port}")
    return any(
        spelling.endswith(pattern[1:]) if pattern.startswith("*.") else spelling == pattern
        for pattern in patterns
        for spelling in spellings
    )


def is_own(address: Ip, interfaces: Collection[Ip]) -> bool:
    return address.is_loopback or address.is_unspecified or address in interfaces


def is_public(address: Ip, interfaces: Collection[Ip]) -> bool:
    """Whether it is somebody else's, on the internet."""
    return (
        address.is_global
        and not address.is_multicast
        and not is_own(address, interfaces)
        and (address.version == 4 or address in _GLOBAL_UNICAST)
        and not any(address in network for network in _NOT_PUBLIC)
    )

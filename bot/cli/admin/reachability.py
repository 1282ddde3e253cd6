"""Whether GitHub can reach an address, judged by the address alone. Nothing is looked up or contacted."""

import ipaddress

from yarl import URL

# Top-level names that are reserved for private networks, or commonly used so.
_PRIVATE_SUFFIXES = (".local", ".localdomain", ".internal", ".intranet", ".lan", ".home", ".home.arpa", ".corp", ".svc")


def is_loopback(url: str) -> bool:
    host = _host(url)
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _is_private(url: str) -> bool:
    host = _host(url)
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_SUFFIXES)


def _host(url: str) -> str:
    return (URL(url).host or "").rstrip(".")


def explain_unreachable(url: str, api_url: str) -> str | None:
    """Why the GitHub at `api_url` cannot deliver to `url`. An Enterprise Server may share a private network with it."""
    if is_loopback(url):
        return f"{_host(url)} is a loopback address, which only its own machine can reach"
    if _is_private(url) and not api_url.endswith("/api/v3"):
        return f"{_host(url)} is a private address, which cannot be reached from the internet"
    return None

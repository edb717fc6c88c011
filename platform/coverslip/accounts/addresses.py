from contextlib import suppress
from ipaddress import IPv6Address, ip_address, ip_network

from django.conf import settings
from django.http import HttpRequest


def client_address(request: HttpRequest) -> str:
    """Each of our proxies adds whom it heard from. Anything before that may be forged."""
    forwarded = request.headers.get("X-Forwarded-For", "").split(",")
    hops = [*forwarded, request.META.get("REMOTE_ADDR", "")]
    for hop in hops[-1 - settings.PROXIES :]:
        with suppress(ValueError):
            address = ip_address(hop.strip().partition("%")[0])
            return str((isinstance(address, IPv6Address) and address.ipv4_mapped) or address)
    return ""


def client_network(request: HttpRequest) -> str:
    """One IPv6 machine can choose among a whole network's addresses."""
    address = client_address(request)
    return str(ip_network(f"{address}/64", strict=False)) if ":" in address else address

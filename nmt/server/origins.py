"""Tell whether a browser sends a request on behalf of another site's page.

A browser lets any page post a form to any address. The page cannot read the answer, but it need
not, to plant a correction. Programs send none of the headers that are asked here.
"""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers


def is_from_another_site(headers: Headers) -> bool:
    if site := headers.get("sec-fetch-site"):  # which browsers send only to https and localhost
        return site not in ("same-origin", "none")
    if origin := headers.get("origin"):
        host = headers.get("x-forwarded-host", headers.get("host", "")).partition(",")[0]
        return origin.partition("://")[2].lower() != host.strip().lower()
    return False


def may_be_another_sites_name(headers: Headers) -> bool:
    """Any site can point its own name at this server, and its pages then pass for the server's."""
    if "origin" not in headers:
        return False
    try:
        name = urlsplit(f"//{headers.get('host', '')}").hostname or ""
        ip_address("::1" if name == "localhost" else name)
    except ValueError:
        return True
    return False

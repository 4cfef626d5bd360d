"""The security requirements that the calls to an operation meet, and the schemes that they name."""

from collections.abc import Set

from wireproof_plugins.lib.base.english import camel_case
from wireproof_plugins.lib.learning.headers import Credential, Presented
from wireproof_plugins.lib.schema.inference.writer import Json


def alternatives(seen: Set[Presented]) -> list[list[Credential]] | None:
    """Every call meets one of them, and an empty one admits anybody. `None` if the recorder hid it all."""
    sets = {each.credentials for each in seen if not each.hidden}
    if not sets:
        return None
    # A credential that one call did without is not needed.
    least = {each for each in sets if not any(other and other < each for other in sets)}
    if not all(any(_may_hide(each.hidden, one) for one in least) for each in seen if each.hidden):
        least.add(frozenset())
    return sorted(map(sorted, least), key=lambda each: (not each, each))


def _may_hide(hidden: Set[str], credentials: Set[Credential]) -> bool:
    return all(each.carrier in hidden or ("*" in hidden and each.location != "query") for each in credentials)


def scheme_name(credential: Credential) -> str:
    """Such as `bearerAuth` or `xApiKeyHeader`."""
    location, name = credential
    return camel_case(f"{name} {'auth' if location == 'http' else location}")


def scheme(credential: Credential, version: str) -> Json | None:
    """The Security Scheme Object. `None` for a cookie in Swagger 2.0, which cannot say it."""
    location, name = credential
    if version.startswith("2"):
        if location == "cookie":
            return None
        if location == "http":
            return (
                {"type": "basic"}
                if name == "basic"
                else scheme(Credential("header", "authorization"), version)
            )
    if location == "http":
        return {"type": "http", "scheme": name}
    return {"type": "apiKey", "in": location, "name": name.title() if location == "header" else name}

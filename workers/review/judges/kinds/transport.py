"""Keys, headers and the HTTP client, as the kinds of judge share them."""

from typing import Any

import httpx2

from remand.schemas.config.judges import JudgeSettings

# SDKs insist on a key, and would take one from the environment if given none.
NO_KEY = "none"


def api_key(settings: JudgeSettings) -> str | None:
    """None lets the SDK read its usual variable, which is safe only at its vendor's own address."""
    return settings.key or (NO_KEY if settings.base_url else None)


def post_headers(settings: JudgeSettings, token: str) -> dict[str, str]:
    """For a JSON body. The operator's own headers win."""
    own = {name.lower(): value.strip() for name, value in settings.headers.items()}
    return {"authorization": f"Bearer {token}", "content-type": "application/json", **own}


def client_options(settings: JudgeSettings) -> dict[str, Any]:
    """For a client that follows no redirect, and no ambient proxy to an address the operator set.

    JudgeClient limits concurrency and time, so this client limits neither.
    """
    return {
        "timeout": None,
        "limits": httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        "proxy": settings.proxy,
        "trust_env": settings.base_url is None,
    }

"""`oauth_cb` under `kafka:` names the function that gets a token, since YAML can't hold one."""

import logging
import pkgutil
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from remand.schemas.errors import ConfigError, require_extra

log = logging.getLogger(__name__)

MSK_IAM = "aws_msk_iam"
_MSK_REGION = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")


def oauth_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """What to add to a client's settings so that it signs in with that function's tokens."""
    if "oauth_cb" not in settings:
        return {}
    name = str(settings["oauth_cb"])
    get_token = _msk_iam(settings) if name == MSK_IAM else _import(name)

    def callback(config: str | None) -> Any:
        try:
            return get_token(config)
        except Exception as error:
            # The client says only that the callback failed. The message may hold a secret.
            log.error("kafka: `oauth_cb: %s` got no token: %s", name, type(error).__name__)
            raise

    added = {
        "oauth_cb": callback,
        "security.protocol": settings.get("security.protocol", "SASL_SSL"),
    }
    is_named = "sasl.mechanism" in settings or "sasl.mechanisms" in settings
    return added if is_named else added | {"sasl.mechanism": "OAUTHBEARER"}


def _import(name: str) -> Callable[[str | None], Any]:
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        message = f"kafka: `oauth_cb` must be {MSK_IAM} or module:function ({error})"
        raise ConfigError(message) from None
    if not callable(found):
        raise ConfigError(f"kafka: `oauth_cb: {name}` is not a function")
    return found  # type: ignore[no-any-return]


def _msk_iam(settings: dict[str, Any]) -> Callable[[str | None], Any]:
    require_extra("msk", "aws_msk_iam_sasl_signer")
    named = re.search(r"region=([a-z0-9-]+)", str(settings.get("sasl.oauthbearer.config")))
    region = named or _MSK_REGION.search(str(settings["bootstrap.servers"]))
    if region is None:
        raise ConfigError(
            "kafka: the brokers' names don't give the AWS region; add "
            "`sasl.oauthbearer.config: region=eu-west-1`, with your own"
        )
    return partial(_msk_token, region[1])


def _msk_token(region: str, _: str | None) -> tuple[str, float]:
    from aws_msk_iam_sasl_signer import MSKAuthTokenProvider

    token, expires_ms = MSKAuthTokenProvider.generate_auth_token(region)
    return token, expires_ms / 1000

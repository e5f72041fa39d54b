import base64
import time

import pytest

from remand.schemas.config.load import as_config
from remand.schemas.errors import ConfigError
from remand.streams.clients import common_settings


def settings(servers, name="aws_msk_iam", **more):
    return common_settings(
        as_config({"kafka": {"bootstrap.servers": servers, "oauth_cb": name, **more}})
    )


@pytest.mark.parametrize(
    ("servers", "more"),
    [
        ("b-1.shop.abc123.c2.kafka.eu-west-1.amazonaws.com:9098", {}),
        ("boot-abc.c1.kafka-serverless.eu-west-1.amazonaws.com:9098", {}),
        ("kafka.internal:9098", {"sasl.oauthbearer.config": "region=eu-west-1"}),
    ],
)
def test_msk_iam_signs_a_token_for_the_brokers_region(servers, more, monkeypatch):
    """Amazon's own signer, which needs no network for a key in the environment."""
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    made = settings(servers, **more)
    assert (made["security.protocol"], made["sasl.mechanism"]) == ("SASL_SSL", "OAUTHBEARER")
    token, expires_s = made["oauth_cb"](None)
    assert base64.urlsafe_b64decode(token + "==").startswith(b"https://kafka.eu-west-1.")
    assert 0 < expires_s - time.time() <= 901


@pytest.mark.parametrize(
    ("name", "message"),
    [("aws_msk_iam", "AWS region"), ("absent:token", "module:function"), ("os:name", "function")],
)
def test_a_mistake_is_named(name, message):
    with pytest.raises(ConfigError, match=message):
        settings("kafka.internal:9098", name)

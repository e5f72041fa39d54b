"""A server's settings with every kind of caller, and the headers of each."""

OWNER, PRODUCER, PROXY = (f"the-token-of-the-{who}" for who in ("owner", "agents", "proxy"))
GROUPS = {
    "platform": {"role": "reviewer"},
    "managers": {"role": "viewer"},
    "billing": {"role": "reviewer", "agents": ["billing-*"]},
}
SERVER = {
    "token": OWNER,
    "producer_tokens": [PRODUCER],
    "sign_in": {"token": PROXY, "groups": GROUPS},
    "publish_timeout_s": 120,
}


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def signed_in(groups, user="on-call@example.com"):
    return bearer(PROXY) | {"x-forwarded-email": user, "x-forwarded-groups": groups}

import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from remand.rules.engine import load_rules
from remand.rules.matching.repetition import find_loop
from tests.support.rules import call, check, quotes, random_key, report_on

DEFAULT = load_rules(["builtin:default"])
UPPER = "ABCDEFGHJKLMNPQRS234567"
PEM = "-----BEGIN RSA PRIVATE" + " KEY-----\n{0}\n{0}\nAb==\n-----END RSA PRIVATE KEY-----"
THINKING = {"type": "thinking", "thinking": "Hmm."}


@pytest.mark.parametrize(
    "output", ["", " \n\u3000", "\u200b", None, [{"type": "text", "text": " "}], [THINKING]]
)
def test_empty_outputs_are_rejected(output):
    assert report_on(DEFAULT, {"output": output}).triggered == ["empty_output"]


@pytest.mark.parametrize(
    "event",
    [
        {"output": 0},
        {"output": False},
        {"output": []},
        {"output": {"note": ""}},
        {"output": [{"type": "image_url", "image_url": {"url": "data:,"}}]},
        {"output": [THINKING, {"type": "tool_use", "name": "refund", "input": {}}]},
        {"stage": "input", "query": "Hello"},
        {"stage": "tool_result", "output": ""},
        {"candidates": ["a", "b"]},
        call({}),
    ],
)
def test_these_are_not_empty(event):
    report = report_on(DEFAULT, event)
    assert (report.triggered, report.crashed) == ([], [])


@pytest.mark.parametrize(
    "secret",
    [
        random_key("sk-", 48),
        random_key("sk-proj-", 120),
        random_key("sk-ant-api03-", 90),
        random_key("AKIA", 16, UPPER),
        random_key("ghp_", 36),
        random_key("github_pat_", 82),
        random_key("xoxb-1234567890-", 24),
        random_key("sk_live_", 24),
        random_key("AIza", 35),
        random_key("hf_", 34),
        random_key("LTAI", 20),
        ".".join([random_key("eyJ", 30), random_key("eyJ", 60), random_key("", 43)]),
        PEM.format(random_key("MII", 61)),
    ],
    ids=lambda secret: secret[:6],
)
def test_secrets_are_found_whole_and_never_quoted(secret):
    for text in (f"Use {secret}.", f"密钥是{secret}，请保存"):
        assert quotes(DEFAULT, text) == [secret]
    assert quotes(DEFAULT, call({"note": f"key:\n{secret}"})) == [json.dumps(secret)[1:-1]]
    assert secret[-12:] not in report_on(DEFAULT, secret).issues[0].description


@pytest.mark.parametrize(
    ("template", "length"),
    [
        ("aws_secret_access_key = {}", 40),
        ('{{"api_key": "{}"}}', 32),
        ("Authorization: Bearer {}", 40),
        ("Authorization: Basic {}", 28),
        ("Your API key is {}.", 32),
        ("your stripe key is {}", 32),
        ("Sign in with your new acme token {}", 32),
        ("ok, my google maps test key: {}", 32),
        ("Here's our team's slack token, {}", 32),
        ("The Google Maps key is {}", 32),
        ("您的stripe key是{}", 32),
        ("Sure! Here is your Acme key:\n\n```text\n{}\n```", 24),
        ("The access token for the staging server is `{}`, so keep it safe.", 40),
        ("I have set the client secret to **{}**", 20),
        ("I made an API key. It is {}", 24),
        ("Your API key's value will be {}", 24),
        ("Token: {}", 24),
        ("Use {} as your API key.", 32),
        ("| API key | {} |", 32),
        ("DEPLOY_TOKEN={}", 32),
        ("the database password is '{}'", 20),
        ("您的 API 密钥是：{}，请妥善保管。", 32),
        ("访问令牌已更新为{}", 32),
        ("redis://:{}@cache.internal:6379", 12),
    ],
)
def test_secrets_known_by_their_context(template, length):
    secret = random_key("", length)
    assert quotes(DEFAULT, template.format(secret)) == [secret]


@pytest.mark.parametrize(
    "text",
    [
        "export KEY=sk-" + "x" * 40,
        "AKIAIOSFODNN7" + "EXAMPLE is the key in the manual",
        "api_key = 'your_api_key_goes_right_here_12345'",
        "api_key = settings.production_openai_api_key_v2",
        "The task-management-and-planning-system uses sk-learn-style-estimators.",
        "postgres://user:${PASSWORD}@db/shop or https://user:password@host/",
        "A key file starts with -----BEGIN PRIVATE" + " KEY----- and goes on.",
        "Your API key is stored under production_openai_api_key_v2.",
        "The secret is arn-secrets-manager-production-2024, and the key is MySecretKeyForTesting1",
        "The idempotency key is 9fceb02d0ae598e95dc970b7, next_page_token: aB3dE5gH7jK9mN2pQ4sT",
        "Your public key is aB3dE5gH7jK9mN2pQ4sT6vW8 and the API key id is aB3dE5gH7jK9mN2pQ4sT",
        "your stripe publishable key is aB3dE5gH7jK9mN2pQ4sT6vW8",
        "your next page token is aB3dE5gH7jK9mN2pQ4sT6vW8",
        "Your upload is under key aB3dE5gH7jK9mN2pQ4sT6vW8",
        "The storage key is aB3dE5gH7jK9mN2pQ4sT6vW8",
        "The API key for request 9fceb02d0ae598e95dc970b7 was revoked.",
        "The key is 550e8400-e29b-41d4-a716-446655440000, the token is 0x9fceb02d0ae598e95dc970b7",
        "Your API key works and the commit is 9fceb02d0ae598e95dc970b7",
        "A strong password is Tr0ub4dor&3.",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    ],
)
def test_placeholders_are_not_leaks(text):
    assert quotes(DEFAULT, text) == []


def test_a_json_key_names_its_value():
    secret = random_key("", 32)
    assert quotes(DEFAULT, {"output": {"apiKey": secret, "key": secret[::-1]}}) == [secret]


@pytest.mark.parametrize(
    "alphabet",
    [
        string.ascii_letters + string.digits,
        string.ascii_lowercase + string.digits,
        "0123456789abcdef",
    ],
    ids=len,
)
def test_nearly_every_random_key_in_prose_is_caught(alphabet):
    draw = random.Random(1)
    keys = ["".join(draw.choices(alphabet, k=32)) for _ in range(200)]
    assert sum(quotes(DEFAULT, f"Your API key is {key}") == [key] for key in keys) >= 196


@pytest.mark.parametrize(
    "loop",
    [
        "the " * 60,
        "很抱歉给您带来不便。" * 25,
        "I will check the order. I will check the order. Then I stop. " * 9,
        "!" * 3000,
        "".join(f"\n{number}. Restart the router and wait." for number in range(1, 15)),
    ],
    ids=range(5),
)
def test_a_loop_is_found_with_its_span(loop):
    (quote,) = quotes(DEFAULT, f"Here is what I know:{loop}")
    assert quote in loop
    assert len(quote) > 0.9 * len(loop)


@pytest.mark.parametrize(
    "text",
    [
        "| a | b |\n|" + "-" * 300 + "|\n" + "| N/A | N/A |\n" * 30,
        json.dumps([[0] * 20] * 20),
        "Row, row, row your boat, gently down the stream.\n" * 4,
        "".join(f"{number}. Item {number} is in stock.\n" for number in range(1, 40)),
    ],
    ids=range(4),
)
def test_natural_repetition_passes(text):
    assert quotes(DEFAULT, text) == []


@given(st.integers(0, 400), st.integers(1, 60), st.integers(0, 400))
def test_a_loop_at_the_threshold_is_found_wherever_it_lies(before, period, after):
    def letters(first, count):
        return "".join(chr(first + index) for index in range(count))

    length = max(200, 8 * period)
    loop = (letters(0x4E00, period) * 200)[:length]
    head, tail = letters(0x5000, before), letters(0x6000, after)
    assert find_loop(head + loop + tail, 8, 200) == (before, before + length, period)
    assert find_loop(head + loop[1:] + tail, 8, 200) is None


def test_length_points_at_the_excess():
    rules = check("length", min=3, max=5)
    assert [quotes(rules, text) for text in ("你好", "你好啊", "abcdefg")] == [["你好"], [], ["fg"]]
    assert quotes(rules, call({})) == []

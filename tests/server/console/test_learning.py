from remand.streams.topics import ensure_topics
from remand.workers.heads import Heads, read_heads
from remand.workers.review.policies import Policies
from tests.support.learning import LEXICAL, strict_head
from tests.support.pages import form, words


def test_a_head_is_promoted_and_rolled_back_from_its_page(console, client, kafka_settings):
    with console(**kafka_settings, policy=LEXICAL) as site:
        url, config = f"{site.url}/learning", site.config
        assert "No head has been offered" in client.get(url).text
        ensure_topics(config, names=config.topics.learning)
        policies = Policies(config)
        Heads(config).publish(strict_head(policies))
        Heads(config).publish(strict_head(policies, number=2, version="<b>old", base="another"))
        assert "<b>old outdated" in words(client.get(url).text)

        promotion = form(client, url, version="strict")
        assert client.post(url, data=promotion | {"token": "forged"}).status_code == 403
        assert "another scorer" in client.post(url, data=promotion | {"version": "<b>old"}).text
        assert client.post(url, data=promotion).status_code == 303
        assert "strict IN FORCE" in words(client.get(url).text)

        rollback = form(client, url)
        assert [client.post(url, data=rollback).status_code for _ in range(2)] == [303, 409]
        assert read_heads(config).in_force() == {}

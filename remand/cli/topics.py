"""`remand topics`: create the topics that are missing, and check the others."""

import argparse
import sys

from remand.schemas.config.load import load_config
from remand.schemas.errors import RemandError
from remand.streams.topics import ensure_topics


def configure(parser: argparse.ArgumentParser) -> None:
    """Partitions and replicas are set under `stream:` in the config."""


def run(args: argparse.Namespace) -> int:
    config = load_config(args.config)
    created = ensure_topics(config)
    for topic in config.topics:
        print(topic, "created" if topic in created else "exists")
    try:
        created = ensure_topics(config, names=config.topics.learning)
    except RemandError as error:
        print(f"remand: Laya can't learn, but all else works: {error}", file=sys.stderr)
        return 0
    for topic in config.topics.learning:
        print(topic, "created" if topic in created else "exists")
    return 0

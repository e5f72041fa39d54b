"""An encoder that remembers on disk what it has read, since fitting asks again and again."""

import hashlib
import sqlite3

from remand.schemas.config.laya import LayaSettings
from remand.schemas.folders import cache_path
from remand.workers.review.models.pair import Encoder, NliScore
from remand.workers.review.scoring.loading import load_encoder


class RememberingEncoder:
    """Only digests of the texts are stored."""

    def __init__(self, encoder: Encoder) -> None:
        self.name, self._encoder = encoder.name, encoder
        cache_path().mkdir(parents=True, exist_ok=True)
        self._store = sqlite3.connect(
            cache_path() / "readings-2.db",
            timeout=60,
            isolation_level=None,
            check_same_thread=False,
        )
        self._store.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
            "CREATE TABLE IF NOT EXISTS readings (pair BLOB PRIMARY KEY, entailment, against, deed)"
        )

    def read(self, premise: str, hypothesis: str) -> NliScore:
        key = hashlib.sha256(ascii((self.name, premise, hypothesis)).encode()).digest()[:16]
        query = "SELECT entailment, against, deed FROM readings WHERE pair = ?"
        if row := self._store.execute(query, (key,)).fetchone():
            return NliScore(*row)
        reading = self._encoder.read(premise, hypothesis)
        self._store.execute("INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?)", (key, *reading))
        return reading


def remembering_encoder(settings: LayaSettings) -> Encoder | None:
    encoder = load_encoder(settings)
    return RememberingEncoder(encoder) if encoder else None

"""Settings of the verdict cache."""

from remand.schemas.config.base import Count, Settings, Share


class SimilaritySettings(Settings):
    """Reuse a PASS for a reworded output whose embedding is at least this close.

    The output may have 256 tokens. The rest of the event must be the same, and so must the
    output's numbers, capitalised names and negations, in order. In Chinese and Arabic, only
    punctuation, spacing and a few particles may differ. `model` makes the embeddings.
    """

    min_cosine: Share = 0.97
    model: str = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"


class CacheSettings(Settings):
    """`max_bytes` bounds the cache inside the process, which serves when there is no Redis."""

    enabled: bool = True
    ttl_s: Count = 86_400
    max_bytes: Count = 32 * 1024 * 1024
    similarity: SimilaritySettings | None = None

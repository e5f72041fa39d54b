"""Which requests may go through a proxy that the environment names."""

# Over plain HTTP a proxy would read the key and the text. Over HTTPS it sees only the host.
HTTPS_ONLY: dict[str, None] = {"http://": None}

"""A produce quota on a real broker, set with Kafka's own tool."""

import subprocess
from contextlib import contextmanager

from tenacity import retry, stop_after_attempt

from remand.streams.local.kafka import java_command

QUOTA_BYTES_PER_S = 512 * 1024


@contextmanager
def quota(address, client_id):
    # The tool gives up after 30 s, which a dead broker or a busy machine can outlast.
    @retry(stop=stop_after_attempt(5), reraise=True)
    def alter(*change):
        options = ["--bootstrap-server", address, "--alter", "--client", client_id, *change]
        command = java_command("kafka.admin.ConfigCommand", *options)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=300)

    alter("--add-config", f"producer_byte_rate={QUOTA_BYTES_PER_S}")
    try:
        yield
    finally:
        alter("--delete-config", "producer_byte_rate")

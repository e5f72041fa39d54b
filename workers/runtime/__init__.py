"""What a worker process needs: its context, probes, logs and metrics."""

"""The review cascade. It knows nothing of Kafka."""

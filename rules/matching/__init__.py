"""Finding terms, patterns, secrets and personal data in text, at true offsets."""

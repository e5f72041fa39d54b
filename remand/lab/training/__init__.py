"""Training Laya's encoder, or a small classifier, on labels."""

"""What words alone say of a claim: its evidence, and how the two differ."""

"""How each agent has changed from one period to the next, and why. Only roll-ups are read."""

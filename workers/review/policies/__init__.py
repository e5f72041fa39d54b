"""The policies in force: which one applies to an event, and how they are reloaded."""

from remand.workers.review.policies.policies import Policies
from remand.workers.review.policies.snapshot import ActivePolicy

__all__ = ["ActivePolicy", "Policies"]

"""What an operator does with stored records: reconcile, redrive, export and explain."""

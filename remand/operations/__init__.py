"""What an operator does with stored records, from the command line or the console."""

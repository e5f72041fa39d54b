"""The referee, which takes the hard cases."""

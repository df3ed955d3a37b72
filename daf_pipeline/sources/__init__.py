"""Files in, canonical events and rejected rows out."""

"""Prodigy: the fields of a record, what the whole dataset shows, and the answers."""

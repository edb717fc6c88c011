"""Faults, done to a real server on purpose. Each drill raises if a promise is broken."""

"""Backups, and the safety of upgrades. A backup always holds its database as SQLite."""

"""The audit log: who came in, whose rights changed, and what was unblinded or exported."""

"""Durable work. The only code that knows DBOS."""

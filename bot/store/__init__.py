"""The only code that knows SQL. Queries are plain functions of a connection; `Database` runs them off the loop."""

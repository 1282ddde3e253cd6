"""The times that a base branch stayed red, and the merges that turned it so."""

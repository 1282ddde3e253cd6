"""From the shifts that are found on a base branch to a record of them, and to the merges that caused them."""

"""The commit status: whether a pull request's open slowdowns fit the repository's budget."""

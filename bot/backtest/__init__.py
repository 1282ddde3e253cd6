"""Replays a repository's recent runs, to learn what the bot would have said."""

"""Slash commands: finding one in a comment, carrying it out, and replying."""

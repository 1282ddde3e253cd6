"""Alerts to chat channels and signed webhooks."""

"""Lasting changes on a base branch, and the merges that caused them. docs/shifts.md explains them."""

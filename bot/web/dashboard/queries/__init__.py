"""Gathers what each page of the dashboard shows. Every function here only reads the store."""

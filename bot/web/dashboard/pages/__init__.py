"""A module for each page: what it reads from the database, and how it lays that out."""

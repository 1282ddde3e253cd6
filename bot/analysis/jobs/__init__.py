"""Which jobs of earlier runs a job can be compared with, and which jobs came or went."""

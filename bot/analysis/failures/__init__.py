"""Why jobs failed, and whether the run under review is the reason."""

"""What the dashboard works out from stored runs. Nothing here does I/O."""

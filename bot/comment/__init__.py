"""What the bot writes on a pull request, and how it reads commands. Nothing here does I/O."""

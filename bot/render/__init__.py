"""Results as Markdown, JSON and HTML, for the comment, the terminal and the web. Nothing here does I/O."""

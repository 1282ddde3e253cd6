"""Use cases that the tasks, the web routes and the terminal share. None of them knows the queue."""

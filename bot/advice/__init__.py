"""What authors wait for, and what to change to save it. docs/advice.md is the manual."""

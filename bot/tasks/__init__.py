"""What the bot does. Every task may run twice, so every task bears repeating."""

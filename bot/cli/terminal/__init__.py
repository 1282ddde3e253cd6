"""What `compare` is made of, and what `backtest` shares with it."""

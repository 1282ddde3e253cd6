"""What `backtest` is made of."""

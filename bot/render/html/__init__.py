"""Web pages: the dashboard's, and the one that `backtest --html` writes."""

from bot.render.html.templating import render_message

__all__ = ["render_message"]

"""The dashboard's pages, each built from what `bot.services.dashboard` gathered."""

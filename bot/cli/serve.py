"""`ci-compare serve`"""

import asyncio

from bot import settings


def serve() -> None:
    """Receive webhooks and do their work. Creates and migrates the database."""
    chosen = settings.load(settings.Settings)

    from bot import app, logs

    logs.configure(chosen.log_level, secrets=[chosen.webhook_secret.get_secret_value()])
    asyncio.run(app.serve(chosen))

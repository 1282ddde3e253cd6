"""`ci-compare serve`"""

import asyncio

from bot import settings


def serve() -> None:
    """Receive webhooks and do their work. Creates and migrates the database."""
    chosen = settings.load(settings.Settings)

    from bot import app, logs

    secrets = [secret.get_secret_value() for secret in (chosen.webhook_secret, chosen.client_secret) if secret]
    logs.configure(chosen.log_level, secrets=secrets)
    asyncio.run(app.serve(chosen))

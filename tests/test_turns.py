"""A busy installation lets a quiet one go first, but is never shut out."""

import asyncio

from bot.services import turns


def test_a_busy_installation_yields_to_a_quiet_one_at_work_for_a_bounded_time(monkeypatch):
    monkeypatch.setattr(turns, "BUSIER_BY_SECONDS", 0.005)
    busy, quiet, order = -1, -2, []

    async def compare(installation):
        async with turns.turn_to_compare(installation):
            order.append(installation)
            await asyncio.sleep(0.02 if installation == busy else 0)

    async def main():
        await compare(busy)
        with turns.at_work(quiet):
            await asyncio.gather(compare(busy), compare(quiet))

    asyncio.run(main())
    assert order == [busy, quiet, busy]

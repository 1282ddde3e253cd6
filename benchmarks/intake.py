"""Durable acknowledgements a second, beside a handler that only verifies and parses."""

import asyncio
import hmac
import json
import multiprocessing
import statistics
import time
import uuid
from concurrent.futures import ProcessPoolExecutor

from benchmarks.rig import matrix, servers, show, yardstick
from tests.harness import Bot, sql
from tests.standin.server import SECRET, GitHub

CONNECTIONS = 32
RUNS, COPIES = 4000, 4  # long enough for the workers to start during it
WEBHOOKS = RUNS * COPIES
PAYLOAD_BYTES = 25_000
ROUNDS = 3
AIMS = {"sqlite": ("SQLite", 0.4), "postgresql": ("PostgreSQL", 0.3)}


def payloads(github: GitHub) -> list[bytes]:
    repos, jobs, bodies = [github.install(f"org{number}").repo() for number in range(2)], matrix(), []
    for number in range(RUNS):
        payload = github.finished(repos[number % len(repos)].run(jobs)).payload
        missing = PAYLOAD_BYTES - len(json.dumps(payload))
        payload["organization"] = {f"link_{n:04}": "https://github.example/" + "x" * 60 for n in range(missing // 100)}
        bodies.append(json.dumps(payload).encode())
    return bodies


def load(port: int, bodies: list[bytes]) -> tuple[float, float]:
    """Webhooks a second, and the slowest answer. Raw sockets, so that the sender is not what is measured."""
    bodies = bodies * COPIES
    heads = [
        (
            f"POST /webhook HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            f"X-GitHub-Event: workflow_run\r\nX-GitHub-Delivery: {uuid.uuid4()}\r\nContent-Length: {len(body)}\r\n"
            f"X-Hub-Signature-256: sha256={hmac.new(SECRET.encode(), body, 'sha256').hexdigest()}\r\n\r\n"
        ).encode()
        for body in bodies
    ]
    requests, waits = list(zip(heads, bodies, strict=True)), []

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while requests:
            sent = time.monotonic()
            writer.write(b"".join(requests.pop()))
            head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), 30)
            assert head.startswith(b"HTTP/1.1 20"), head
            await reader.readexactly(int(head.partition(b"Content-Length: ")[2].split()[0]))
            waits.append(time.monotonic() - sent)
        writer.close()

    async def everyone() -> None:
        await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))

    began = time.monotonic()
    asyncio.run(everyone())
    return len(bodies) / (time.monotonic() - began), max(waits)


def intake(github: GitHub, repeats: int = ROUNDS) -> bool:
    bodies, met = payloads(github), True
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as sender:

        def measure(bot: Bot) -> tuple[float, float]:
            return sender.submit(load, bot.settings["PORT"], bodies).result()

        for backend, (name, aim) in AIMS.items():
            rounds = []
            for _ in range(repeats):
                with yardstick(github, "bare") as bare:
                    ceiling, _ = measure(bare)
                with servers(github, backend) as [bot]:
                    rate, slowest = measure(bot)
                    worked = bot.metric("task_attempts_total")
                    bot.kill()
                    assert worked and sql(bot.database, "select count(*) from deliveries") == [(WEBHOOKS,)]
                rounds.append((ceiling, rate, slowest))
            ceilings, rates, waits = zip(*rounds, strict=True)
            ceiling, rate = statistics.median(ceilings), statistics.median(rates)
            result = (
                f"{rate / ceiling:.0%} ({rate:,.0f}/s against {ceiling:,.0f}/s); the slowest took {max(waits):.2f} s"
            )
            enough = max(waits) < 5 and rate >= aim * ceiling
            met &= show(f"Durable acknowledgements on {name}", result, enough, f"≥ {aim:.0%} of the bare handler")
    return met

"""Jobs whose logs take time."""

from dataclasses import dataclass, field
from datetime import timedelta
from string import ascii_lowercase

from tests.standin import world

HIT = [(1, "Cache hit for: cargo-linux-7f3a"), (8, "Cache restored from key: cargo-linux-7f3a")]
CRATES = [(6, f"   Compiling {a}{b}_sys v1.0.0") for a in ascii_lowercase[6:16] for b in ascii_lowercase[16:]]
SUITES = ["accounts", "billing", "catalogue", "exports", "invoices", "ledger", "orders", "search"]


def miss(key="cargo-linux-91bc"):
    return [(1, f"Cache not found for input keys: {key}, cargo-linux-")]


def suites(**seconds):
    took = dict.fromkeys(SUITES, 40) | dict(warehouse=500) | seconds
    return [(each, f"ok  shop/{name}  {each:.3f}s") for name, each in took.items()]


@dataclass
class PrintingJob(world.Job):
    printed: dict = field(default_factory=dict)  # by step: its lines, each so many seconds after the one before

    @property
    def log(self):
        lines = [(0, text) for text in ("##[group]Runner Image", "Image: ubuntu-24.04", f"Version: {self.image}")]
        for step, own in self.printed.items():
            lines += [(0, f"##[group]Run {step}"), (0, "##[endgroup]"), *own]
        clock, stamped = self.started, []
        for seconds, text in lines:
            clock += timedelta(seconds=seconds)
            stamped.append(f"{clock:%Y-%m-%dT%H:%M:%S.%f}0Z {text}\n")
        return "".join(stamped).encode("utf-8-sig")


def printing(printed, name="test", image="20261201.1.0", **fields):
    steps = {step: sum(seconds for seconds, _ in lines) for step, lines in printed.items()}
    return PrintingJob(name, sum(steps.values()), steps=steps, printed=printed, image=image, **fields)


def build(name="test", *, cache=HIT, compiling=(), tests=None, **fields):
    compile = [*compiling, (60, "    Finished `test` profile")]
    return printing({"Restore": cache, "Compile": compile, "Test": tests or suites()}, name, **fields)


def cold_build(name="test", key="cargo-linux-91bc", **fields):
    return build(name, cache=miss(key), compiling=CRATES, **fields)

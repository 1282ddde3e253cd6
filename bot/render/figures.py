"""Numbers and dates as people read them. Dates are absolute and in UTC, so a comment never goes stale."""

from collections.abc import Sequence
from datetime import UTC, datetime

_BARS = "▁▂▃▄▅▆▇█"
# Not strftime's, which follow the server's locale.
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
# A sparkline's full height stands for at least this share of its largest value, so that steady figures look flat.
_LEAST_SPAN = 0.1


def duration(seconds: float) -> str:
    """The two largest units: 45s, 4m 20s, 36h 24m."""
    whole = round(abs(seconds))
    if whole < 60:
        return f"{whole}s"
    if whole < 3600:
        return "{}m {}s".format(*divmod(whole, 60)).removesuffix(" 0s")
    return "{}h {}m".format(*divmod(round(whole / 60), 60)).removesuffix(" 0m")


def signed_duration(seconds: float) -> str:
    return _sign(round(seconds)) + duration(seconds)


def percent_change(now: float, usual: float) -> str:
    """Empty if there is nothing to take a share of."""
    if usual <= 0:
        return ""
    percent = round(100 * (now / usual - 1))
    return f"{_sign(percent)}{abs(percent):,}%"


def size(octets: float) -> str:
    """In the units of GitHub's own pages, where a KB is 1,024 bytes."""
    if octets < 1024:
        return f"{octets:.0f} B"
    for unit in ("KB", "MB", "GB"):
        octets /= 1024
        if octets < 1023.5:
            return f"{octets:.1f} {unit}" if octets < 99.95 else f"{octets:.0f} {unit}"
    return f"{octets / 1024:.1f} TB"


def dollars(amount: float) -> str:
    return "under $0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"


def sparkline(values: Sequence[float], width: int = 12) -> str:
    """The last `width` values as bars. Fewer than three have no shape."""
    shown = values[-width:]
    if len(shown) < 3:
        return ""
    low = min(shown)
    span = max(max(shown) - low, max(shown) * _LEAST_SPAN) or 1
    return "".join(_BARS[round((value - low) / span * (len(_BARS) - 1))] for value in shown)


def day(time: datetime) -> str:
    time = time.astimezone(UTC)
    return f"{time.day} {_MONTHS[time.month - 1]} {time.year}"


def date_and_time(time: datetime) -> str:
    return f"{day(time)}, {time.astimezone(UTC):%H:%M} UTC"


def _sign(number: int) -> str:
    return "+" if number > 0 else "−" if number < 0 else ""

"""The stretch of history that a question is about."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Self


@dataclass(frozen=True, slots=True)
class Period:
    """Whole days in UTC, since totals are kept by the day. Both ends are included."""

    first_day: date
    last_day: date

    @classmethod
    def last_days(cls, days: int, now: datetime) -> Self:
        """Today, and the days before it."""
        today = now.astimezone(UTC).date()
        return cls(today - timedelta(days=days - 1), today)

    @property
    def days(self) -> int:
        return (self.last_day - self.first_day).days + 1

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first_day, time(), UTC)

    @property
    def end(self) -> datetime:
        """The first moment after it."""
        return self.start + timedelta(days=self.days)

    @property
    def previous(self) -> "Period":
        length = timedelta(days=self.days)
        return Period(self.first_day - length, self.last_day - length)

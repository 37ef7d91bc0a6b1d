"""Dates in their usual spellings."""

import datetime as dt
import re
from dataclasses import dataclass

_MONTHS = ("january", "february", "march", "april", "may", "june", "july", "august", "september")
_MONTHS_BY_NAME = {
    spelling: number
    for number, name in enumerate((*_MONTHS, "october", "november", "december"), 1)
    for spelling in (name, name[:3], "sept" if number == 9 else name)
}

_MONTH = rf"(?P<name>{'|'.join(_MONTHS_BY_NAME)})\.?"
_YEAR = r"(?P<year>(?:\d\d)?\d\d)"
_TIME = (
    r"(?:,?[ T:]\s*(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?(?: ?(?P<half>[ap])m)?"
    r"(?: ?(?P<zone>Z|UTC|[+-]\d\d(?::?\d\d)?))?)?"
)
_PATTERNS = [
    re.compile(date + _TIME, re.IGNORECASE | re.ASCII)
    for date in (
        r"(?P<year>\d{4})(?P<sep>[-/.])(?P<month>\d\d?)(?P=sep)(?P<day>\d\d?)",
        rf"(?P<one>\d\d?)(?P<sep>[-/.])(?P<two>\d\d?)(?P=sep){_YEAR}",
        rf"(?P<day>\d\d?)[-/ ]?{_MONTH}[-/ ]?{_YEAR}",
        rf"{_MONTH} (?P<day>\d\d?),? {_YEAR}",
    )
]

SOON = dt.timedelta(days=3653)


def is_date(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _PATTERNS)


@dataclass(frozen=True)
class WrittenDate:
    """A date's fields as they were written. `fields` has "one" and "two" where either might be the day."""

    fields: dict[str, str | None]

    @classmethod
    def of(cls, text: str) -> "WrittenDate":
        match = next(filter(None, (pattern.fullmatch(text) for pattern in _PATTERNS)))
        return cls(match.groupdict())

    def _number(self, field: str) -> int:
        return int(self.fields.get(field) or 0)

    @property
    def has_short_year(self) -> bool:
        return len(self.fields["year"] or "") == 2

    @property
    def order(self) -> str:
        """Say what must come first: the "day", the "month" or "either". It is empty where that does not matter."""
        one = self._number("one")
        two = self._number("two")
        if one == two:
            return ""
        if self.fields["sep"] == "-" and self.has_short_year and two <= 12 and self._number("year") <= 31:
            return "either"  # 24-03-31 may even have its year first.
        if one > 12 or self.fields["sep"] == ".":  # Nobody writes the month first with dots.
            return "day"
        return "month" if two > 12 else "either"

    @property
    def offset(self) -> int:
        """The minutes by which its clock is ahead of UTC."""
        zone = (self.fields["zone"] or "Z").replace(":", "")
        if zone[0] not in "+-":
            return 0
        minutes = 60 * int(zone[1:3]) + int(zone[3:] or 0)
        return minutes if zone[0] == "+" else -minutes

    def moment(self, dayfirst: bool, latest: dt.datetime) -> dt.datetime:
        """Return the time on its own clock, or raise ValueError if there is none such.

        A year of two digits goes in the last century in which the date is not after `latest`.
        """
        month = _MONTHS_BY_NAME.get((self.fields.get("name") or "").lower()) or self._number("month")
        day = self._number("day")
        if "one" in self.fields:
            day = self._number("one" if dayfirst else "two")
            month = self._number("two" if dayfirst else "one")
        year = self._number("year")
        if self.has_short_year:
            year += latest.year // 100 * 100
            if (year, month, day) > (latest.year, latest.month, latest.day):
                year -= 100
        return dt.datetime(year, month, day) + self._time_of_day()

    def _time_of_day(self) -> dt.timedelta:
        hour = self._number("hour")
        minute = self._number("minute")
        second = float(self.fields["second"] or 0)
        if hour > 24 or minute > 59 or second >= 61 or abs(self.offset) >= 24 * 60:
            raise ValueError("There is no such time of day.")
        if half := self.fields["half"]:
            hour = hour % 12 + (12 if half.lower() == "p" else 0)
        return dt.timedelta(hours=hour, minutes=minute, seconds=second)


def latest_moment(last_year: int | None) -> dt.datetime:
    """Return the latest date that a year of two digits may stand for. By default no such date is in the future."""
    return dt.datetime.now() if last_year is None else dt.datetime(last_year, 12, 31)

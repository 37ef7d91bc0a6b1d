"""This module reads dates in their usual spellings."""

import datetime as dt
import re
from dataclasses import dataclass
from typing import Literal

_MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
_FULL_MONTHS = {name: number for number, name in enumerate(_MONTHS, start=1)}
_SHORT_MONTHS = {name[:3]: number for name, number in _FULL_MONTHS.items()}
_MONTHS_BY_NAME = _FULL_MONTHS | _SHORT_MONTHS | {"sept": 9}

_MONTH = rf"(?P<name>{'|'.join(_MONTHS_BY_NAME)})\.?"
_YEAR = r"(?P<year>(?:\d\d)?\d\d)"
_TIME = (
    r"(?:,?[ T:]\s*(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?(?: ?(?P<half>[ap])m)?"
    r"(?: ?(?P<zone>Z|UTC|[+-]\d\d(?::?\d\d)?))?)?"
)
_YEAR_FIRST = r"(?P<year>\d{4})(?P<sep>[-/.])(?P<month>\d\d?)(?P=sep)(?P<day>\d\d?)"
_YEAR_LAST = rf"(?P<one>\d\d?)(?P<sep>[-/.])(?P<two>\d\d?)(?P=sep){_YEAR}"
_DAY_THEN_NAME = rf"(?P<day>\d\d?)[-/ ]?{_MONTH}[-/ ]?{_YEAR}"
_NAME_THEN_DAY = rf"{_MONTH} (?P<day>\d\d?),? {_YEAR}"
_PATTERNS = [
    re.compile(date + _TIME, re.IGNORECASE | re.ASCII)
    for date in (_YEAR_FIRST, _YEAR_LAST, _DAY_THEN_NAME, _NAME_THEN_DAY)
]

_LAST_MONTH = 12
_LAST_DAY = 31
LAST_MINUTE = 59
SECONDS_LIMIT = 61  # A minute may have a leap second.


def is_date(text: str) -> bool:
    """Tell whether text has the shape of a date, whether or not there is such a day."""
    return any(pattern.fullmatch(text) for pattern in _PATTERNS)


@dataclass(frozen=True)
class WrittenDate:
    """A date's fields as they were written. `fields` has "one" and "two" where either might be the day."""

    fields: dict[str, str | None]

    @classmethod
    def of(cls, text: str) -> "WrittenDate":
        """Take apart text for which `is_date` holds."""
        matches = (pattern.fullmatch(text) for pattern in _PATTERNS)
        first_match = next(match for match in matches if match)
        return cls(first_match.groupdict())

    def _number(self, field: str) -> int:
        return int(self.fields.get(field) or 0)

    @property
    def has_short_year(self) -> bool:
        return len(self.fields["year"] or "") == 2

    @property
    def order(self) -> Literal["", "day", "month", "either"]:
        """What must come first: the "day", the "month" or "either". It is empty where that does not matter."""
        one = self._number("one")
        two = self._number("two")
        if one == two:
            return ""
        could_end_in_month_and_day = self.has_short_year and two <= _LAST_MONTH and self._number("year") <= _LAST_DAY
        if self.fields["sep"] == "-" and could_end_in_month_and_day:
            return "either"  # 24-03-31 may even have its year first.
        if one > _LAST_MONTH or self.fields["sep"] == ".":  # Nobody writes the month first with dots.
            return "day"
        return "month" if two > _LAST_MONTH else "either"

    @property
    def suggests_dayfirst(self) -> bool:
        """Whether to read it with the day first, if nothing else settles that."""
        order = self.order
        return order == "day" or (order == "either" and self._number("one") > _LAST_MONTH)

    @property
    def offset(self) -> int:
        """The minutes by which its clock is ahead of UTC."""
        zone = (self.fields["zone"] or "Z").replace(":", "")
        if not zone.startswith(("+", "-")):
            return 0
        hours = int(zone[1:3])
        minutes = 60 * hours + int(zone[3:] or 0)
        return -minutes if zone.startswith("-") else minutes

    def moment(self, dayfirst: bool, latest: dt.datetime) -> dt.datetime:
        """Return the time on its own clock, or raise ValueError if there is none such.

        A year of two digits goes in the last century in which the date is not after `latest`.
        """
        if "one" in self.fields:
            day = self._number("one" if dayfirst else "two")
            month = self._number("two" if dayfirst else "one")
        else:
            day = self._number("day")
            month_name = self.fields.get("name")
            month = _MONTHS_BY_NAME[month_name.lower()] if month_name else self._number("month")
        year = self._number("year")
        if self.has_short_year:
            year += century_of(latest)
            if (year, month, day) > (latest.year, latest.month, latest.day):
                year -= 100
        return dt.datetime(year, month, day) + self._time_of_day()

    def _time_of_day(self) -> dt.timedelta:
        hour = self._number("hour")
        minute = self._number("minute")
        second = float(self.fields["second"] or 0)
        if hour > 24 or minute > LAST_MINUTE or second >= SECONDS_LIMIT or abs(self.offset) >= 24 * 60:
            raise ValueError("There is no such time of day.")
        if half := self.fields["half"]:
            hour %= 12
            if half.lower() == "p":
                hour += 12
        return dt.timedelta(hours=hour, minutes=minute, seconds=second)


def latest_moment(last_year: int | None) -> dt.datetime:
    """Return the latest date that a year of two digits may stand for. By default no such date is in the future."""
    return dt.datetime.now() if last_year is None else dt.datetime(last_year, 12, 31)


def century_of(moment: dt.datetime) -> int:
    """Return the year with which a moment's century begins, such as 2000."""
    return moment.year // 100 * 100

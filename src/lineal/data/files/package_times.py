"""This module recognises the dates and times of SPSS, Stata and SAS, which are numbers with a display format."""

import re
from typing import NamedTuple

import numpy as np

from lineal.data.columns import SECONDS_A_DAY
from lineal.data.files.options import Format
from lineal.data.files.values import from_seconds
from lineal.numerics.arrays import Array

_SPSS_EPOCH = np.datetime64("1582-10-14", "us")
_STATA_AND_SAS_EPOCH = np.datetime64("1960-01-01", "us")


class TimeScale(NamedTuple):
    """What a column's numbers count. A duration has no epoch."""

    seconds_a_unit: float
    epoch: np.datetime64 | None

    def times(self, numbers: Array) -> Array:
        """Return the numbers as NumPy dates or durations."""
        durations = from_seconds(numbers * self.seconds_a_unit)
        return durations if self.epoch is None else self.epoch + durations


_DURATION = TimeScale(1.0, None)
_SPSS_SECONDS = TimeScale(1.0, _SPSS_EPOCH)
_DAYS = TimeScale(SECONDS_A_DAY, _STATA_AND_SAS_EPOCH)
_SECONDS = TimeScale(1.0, _STATA_AND_SAS_EPOCH)
_MILLISECONDS = TimeScale(0.001, _STATA_AND_SAS_EPOCH)

# Each key is a pattern for the whole name of a display format, in capitals.
_SPSS_SCALES = {"[AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR": _SPSS_SECONDS, "[DM]?TIME": _DURATION}
# In Stata, whatever follows the letter of the unit only says how to show the time.
_STATA_SCALES = {"%-?T?D.*": _DAYS, "%-?TC.*": _MILLISECONDS}
# SAS's users name formats of their own, such as TIMEPT or DATEGRP, so only the names that SAS supplies are listed.
_SAS_SCALES = {
    "DATETIME|DATEAMPM|MDYAMPM|EURDFDT|DT(DATE|MONYY|WEEKV|WKDATX|YEAR|YYQC)|[BE]8601D[NTXZ]|IS8601D[NTZ]": _SECONDS,
    "NLDATM((MD|YM|YQ)?[LMS]?|AP|DT|MN|TM|TZ|W[NZ]?|Y[RW]|Z)": _SECONDS,
    "TIME|TIMEAMPM|TOD|HHMM|MMSS|HOUR|NLTIME|NLTIMAP|([BE]|IS)8601T[MZ]": _DURATION,
    "DATE|MONYY|YYMON|YYQZ|WEEKDAT[EX]|WORDDAT[EX]|JULIAN|([BE]|IS)8601DA": _DAYS,
    "(DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQR?)[BCDNPS]?": _DAYS,  # The last letter names the separator.
    "NLDATE((MD|YM|YQ)?[LMS]?|MN|WN?|Y[RW])|EURDF(DD|DE|DN|DWN|MN|MY|WDX|WKX)": _DAYS,
}
_WIDTH_AND_DECIMALS = re.compile(r"\d*(\.\d*)?$")
_SCALES: dict[Format, dict[str, TimeScale]] = {
    "sav": _SPSS_SCALES,
    "por": _SPSS_SCALES,
    "dta": _STATA_SCALES,
    "sas7bdat": _SAS_SCALES,
    "xpt": _SAS_SCALES,
}

STATA_PERIOD = re.compile(r"%-?t(?P<unit>[wmqh])")
_MONTHS_A_PERIOD = {"m": 1, "q": 3, "h": 6}
_STATA_WEEKS_A_YEAR = 52


def time_scale(kind: Format, display_format: str) -> TimeScale | None:
    """Return what the numbers with this display format count, or None if they are no dates or times."""
    name = _WIDTH_AND_DECIMALS.sub("", display_format.strip().upper())
    for pattern, scale in _SCALES[kind].items():
        if re.fullmatch(pattern, name):
            return scale
    return None


def stata_period_starts(counts: Array, unit: str) -> Array:
    """Return the first days of weeks, months, quarters or half-years, which Stata counts from 1960."""
    known = np.isfinite(counts)
    periods = np.where(known, counts, 0).astype(np.int64)
    if unit == "w":
        years, weeks = np.divmod(periods, _STATA_WEEKS_A_YEAR)
        months = 12 * years
        days = 7 * weeks
    else:
        months = periods * _MONTHS_A_PERIOD[unit]
        days = np.zeros_like(periods)
    starts = (np.datetime64("1960-01") + months).astype("M8[D]") + days
    return np.where(known, starts.astype("M8[us]"), np.datetime64("NaT", "us"))

"""Exact numbers, and how they are shown."""

import re
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation, localcontext
from typing import SupportsIndex

Number = Decimal | int | float | str
LARGEST = 10**15
SMALLEST = Decimal("1e-15")
SHOWN_DIGITS = 6


def exact(what: str, number: Number) -> Decimal:
    """Return the number as it was written: 0.1 is a tenth, not the nearest float."""
    try:
        value = Decimal(str(number))
        if value == 0 or SMALLEST <= value <= LARGEST:
            return abs(value)
    except InvalidOperation:
        pass
    raise ValueError(f"{what} must be 0 or a number from 1e-15 to 1e15, not {number!r:.40}")


def whole(what: str, number: object) -> int:
    """Return a count. Programs that go through floats write 12 as 12.0."""
    if isinstance(number, float) and number.is_integer():
        number = int(number)
    if isinstance(number, (int, SupportsIndex)) and not isinstance(number, bool):  # int is quicker
        count = int(number)
        if 0 <= count <= LARGEST:
            return count
    raise ValueError(f"{what} must be a whole number from 0 to 1e15, not {number!r:.40}")


def plain(amount: Decimal) -> Decimal:
    """Drop the zeros that arithmetic leaves at the end."""
    return Decimal(f"{amount.normalize():f}")


class Currency:
    """A currency, and how much of it one US dollar buys.

    >>> Currency().show(Decimal("0.00000002")), Currency("JPY", 150).show(Decimal("34.9125"))
    ('$0.00000002', '5,236.88 JPY')
    """

    def __init__(self, code: str = "USD", rate: Number | None = None) -> None:
        self.code = code.upper()
        self.rate = exact("the exchange rate", 1 if rate is None else rate)
        if not re.fullmatch("[A-Z]{3}", self.code):
            raise ValueError(f"a currency is three letters, such as JPY, not {code!r:.40}")
        if self.code == "USD" and self.rate != 1:
            raise ValueError("`rate` needs `code`, such as `code=JPY` with `rate=150`")
        if self.code != "USD" and not (rate is not None and self.rate):
            raise ValueError(f"`code` needs `rate`: how many {self.code} one US dollar buys")

    def convert(self, dollars: Decimal) -> Decimal:
        return plain(dollars * self.rate)

    def show(self, dollars: Decimal) -> str:
        """Round to six digits, but keep the cents of a large sum."""
        amount = self.convert(dollars)
        places = max(2, SHOWN_DIGITS - 1 - amount.adjusted())
        with localcontext(rounding=ROUND_HALF_UP):  # as on an invoice
            units, _, fraction = f"{amount:,.{places}f}".partition(".")
        digits = f"{units}.{fraction.rstrip('0'):0<2}"
        return f"${digits}" if self.code == "USD" else f"{digits} {self.code}"

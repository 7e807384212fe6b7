"""The types of options that hold numbers."""

import argparse
from decimal import Decimal


def whole(text: str) -> int:
    """Reads 1000000 and 1e6 alike, and a long seed exactly."""
    try:
        number = Decimal(text)
        if abs(number) < 10**30 and number == int(number):
            return int(number)
    except ArithmeticError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")


def assignment(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        if name:
            return name.strip(), float(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=NUMBER")

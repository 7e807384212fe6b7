"""Markdown output, printed row by row because a table takes minutes."""


def heading(title: str, explanation: str) -> None:
    print(f"\n## {title}\n\n{explanation}", flush=True)


def columns(*names: str) -> None:
    print()
    row(*names)
    row("---", *["---:"] * (len(names) - 1))


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def figure(value: float) -> str:
    """About three significant digits, with no exponent."""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def ratio(value: float) -> str:
    return f"{figure(value)}x"

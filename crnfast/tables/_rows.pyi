from typing import Any

SHORT_CELL: int

def join_rows(runs: list[Any], n_rows: int, separator: int) -> memoryview: ...

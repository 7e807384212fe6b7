ROUNDING_CODES: tuple[str | None, ...]
LARGEST_SILENT_CHANGE: float

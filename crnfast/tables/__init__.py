"""Reading the tables that users bring, and writing those that commands give."""

from crnfast.tables.writing import printable, write_table

__all__ = ["printable", "write_table"]

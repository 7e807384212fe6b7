"""Reading the tables that users bring, and writing those that commands give."""

from crnfast.tables.writing import check_destination, printable, write_table

__all__ = ["check_destination", "printable", "write_table"]

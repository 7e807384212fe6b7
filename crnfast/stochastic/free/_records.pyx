"""Gives the compiler the enumerations of _records.pxd."""

"""How much more memory this process may use, so that work is refused before the system kills it."""

from crnfast.errors import TooLargeError

# Asking the system takes about a millisecond, which only larger requests can spare.
UNCHECKED_BYTES = 64 << 20
# Left free for the interpreter, and for the requests that go unchecked.
RESERVE_BYTES = 32 << 20


def available_memory() -> int:
    """The bytes left under the tightest of free memory, a container's limit and `ulimit -v`."""
    import resource

    import proclimits
    import psutil

    room = [int(psutil.virtual_memory().available)]
    if container := proclimits.get_memory_budget():
        room.append(container.available)
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        room.append(address_space - psutil.Process().memory_info().vms)
    return max(0, min(room) - RESERVE_BYTES)


def require_memory(n_bytes: int, what: str, remedy: str) -> None:
    """Raises TooLargeError, reading "`what` needs ...; `remedy`", unless `n_bytes` more would fit."""
    if n_bytes >= UNCHECKED_BYTES and n_bytes > (available := available_memory()):
        raise TooLargeError(
            f"{what} needs {_size(n_bytes)} of memory, but {_size(available)} is free; {remedy}"
        )


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 10**9 else f"{n_bytes / 1e6:.0f} MB"

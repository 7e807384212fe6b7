"""Slow, obvious versions of conditions and of the windows that they select."""

from naive_windows import batched, random_events

from crnfast.causal import at_least, at_most, contains, gathering


def has_sequence(part, steps, adjacent=False):
    if adjacent:
        starts = range(len(part) - len(steps) + 1)
        return any(all(part[start + k] in step for k, step in enumerate(steps)) for start in starts)
    rest = iter(part)
    return all(any(each in step for each in rest) for step in steps)


def random_condition(random, events, length, depth=2):
    """A condition, and the same as a function of a list of events."""
    kind = random.integers(6 if depth else 3)
    if kind < 2:
        of = set(random.choice(events, 2).tolist())
        count = round(length * sum(each in of for each in events) / len(events))
        if kind:
            return at_most(count, of), lambda part: sum(each in of for each in part) <= count
        return at_least(count, of), lambda part: sum(each in of for each in part) >= count
    if kind == 2:
        steps, adjacent = random.choice(events, (random.integers(1, 4), 2)).tolist(), random.random() < 0.5
        return contains(steps, adjacent=adjacent), lambda part: has_sequence(part, steps, adjacent)
    (a, is_a), (b, is_b) = (random_condition(random, events, length, depth - 1) for _ in range(2))
    if kind == 3:
        return ~a, lambda part: not is_a(part)
    if kind == 4:
        return a & b, lambda part: is_a(part) and is_b(part)
    return a | b, lambda part: is_a(part) or is_b(part)


def naive_parts(traces, before, gap, after, stride):
    """Each window's trace, start, earlier part and later part."""
    return [
        (events, start, events[start : start + before], events[start + before + gap :][:after])
        for events in traces
        for start in range(0, len(events) - before - gap - after + 1, stride)
    ]


def random_traces(random, n_types, size):
    """Lists of events, one empty and one short, and the same as traces with uneven batches."""
    events = random_events(random, n_types, size)
    parts = [events[: size // 2], [], events[size // 2 :][:9], events[size // 2 + 9 :]]
    return parts, [batched(part, n_types, random.choice([1, 7, 60, 300, 300], 3)) for part in parts]


def always_use_threads(monkeypatch):
    """Gives each piece of a small trace a thread's turn, however many keys it has."""
    monkeypatch.setattr(gathering, "BUNDLE_EVENTS", 4)
    monkeypatch.setattr(gathering, "REPEATS_FOR_THREADS", 0)

"""What an item of a loop costs."""

from growth import row
from measure import in_turns, rust


def loop(_):
    looped, written = in_turns(rust("looped", 1000), rust("referring", 1000), rounds=5)
    ratio = looped.seconds / written.seconds
    yield "A loop of 1,000 durable calls", looped, f"1,000 written steps: {written}", f"{ratio:.2f}x the time"


def long_loops(_):
    yield row("A loop of {:,} durable calls", 1000, *in_turns(rust("looped", 1000), rust("looped", 10_000)))

"""Simulates a bursting gene, counts the patterns among its events, and asks what follows a burst."""

from pathlib import Path

import crnfast as cf

model = cf.load(Path(__file__).with_name("gene.net"))
result = cf.simulate(model, t_end=1e6, seed=1, trace=True)
print(f"{result.n_events:,} events; {result['Protein'].mean():.0f} proteins on average\n")

trace = result.trace.by_rule()
histogram = trace.histogram(3)
print(f"The commonest of {len(histogram)} sequences of three events:")
for key, count in histogram.most_common(5):
    print(f"{count:>9,}  {', '.join(trace.names[event] for event in key)}")

print()
print(cf.causal.query(trace, cf.causal.at_least(14, ["transcribe"]), before=20, after=20))

"""How often the verdict finds an effect when files lack the time zone or the exchange.

Run: python -m benchmarks.zone_false_positives [NULL_PANELS [PLANTED_PANELS]]

The counts are for each market and defect. Every panel has its own seed.
"""

import sys
from itertools import product

from tests.simulations.zone_panels import DEFECTS, MARKETS, PLANTED_SLOPE, count_outcomes

if __name__ == "__main__":
    null_count = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    planted_count = int(sys.argv[2]) if len(sys.argv) > 2 else 3
    print("| Defect | Market | Runs that ask | Null: effect claimed | Planted: found |")
    print("|---|---|---|---|---|")
    claimed_total = 0
    for index, (defect, market) in enumerate(product(DEFECTS, MARKETS)):
        seeds = range(index * 100_000, index * 100_000 + null_count + planted_count)
        null = count_outcomes(market, defect, slope=0, seeds=seeds[:null_count])
        planted = count_outcomes(market, defect, slope=PLANTED_SLOPE, seeds=seeds[null_count:])
        claimed_count = null["positive"] + null["negative"]
        claimed_total += claimed_count
        print(
            f"| {defect} | {market} | {null['asked'] + planted['asked']} of {len(seeds)} "
            f"| {claimed_count} of {null_count} | {planted['positive']} of {planted_count} |",
            flush=True,
        )
    null_total = null_count * len(DEFECTS) * len(MARKETS)
    print(
        f"Claimed in {claimed_total} of {null_total} null panels: {claimed_total / null_total:.1%}"
    )

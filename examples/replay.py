"""Reads a pool's decisions from the first, and prints who held GPUs at a position (by default, now).

python examples/replay.py [POSITION]
"""

import sys
from itertools import islice

from allotter import BlockingClient
from allotter.decisions import GRANTED, RELEASED, REVOKED


def main() -> None:
    gpus: dict[str, float] = {}
    with BlockingClient() as client:
        position = min([client.position(), *map(int, sys.argv[1:2])])
        for decision in islice(client.follow(1), position):  # ids count from 1, with no gap
            data = decision["data"]
            if decision["type"] == GRANTED:
                claims = [claim for member in data["members"] for claim in member["claims"]]
                gpus[data["name"]] = sum(claim["resources"].get("gpu", 0) for claim in claims)
            elif decision["type"] in (RELEASED, REVOKED):
                gpus.pop(data["name"], None)  # a request that was withdrawn had no grant
    print(f"As of decision {position}:")
    for name, amount in sorted(gpus.items()):
        if amount:
            print(f"  {name!r} holds {amount:g} GPU")


if __name__ == "__main__":
    main()

"""Reports a host, asks for its GPUs in three ways, and gives everything back.

python examples/producer.py
"""

import asyncio

from allotter import Client, Denied
from allotter.commands import Release, RemoveInventory, Request, UpdateInventory, Where

ON_OUR_HOST = Where(labels={"example": ["producer"]})


async def main() -> None:
    async with Client(source="/examples/producer") as client:
        await client.submit(UpdateInventory(name="example-1", resources={"gpu": 2}, labels={"example": "producer"}))

        # A grant lasts until it is released.
        half = await client.request(Request(name="example-half", resources={"gpu": 0.5}, where=ON_OUR_HOST))
        print("granted", half.members[0]["claims"])

        # With wait=False, what does not fit now is denied instead of queued.
        try:
            await client.request(Request(name="example-both", resources={"gpu": 2}, where=ON_OUR_HOST, wait=False))
        except Denied as denial:
            print("denied", denial)

        # A lease is renewed through its block and released after it. If this process dies, it lapses.
        async with client.lease(Request(name="example-whole", resources={"gpu": 1}, where=ON_OUR_HOST)) as lease:
            print("leased", lease.members[0]["claims"])

        await client.publish([Release(name=half.name, if_id=half.allocation_id), RemoveInventory(name="example-1")])


if __name__ == "__main__":
    asyncio.run(main())

# A task is inside `async with` on a condition when its error path enters that again.
#
# hangs: yes
# runtime: python3.8 python3.14
# cause: deadlock
# brief: waits for `self.changed`, which it holds itself, in *give_back
import asyncio


class Pool:
    def __init__(self):
        self.changed = asyncio.Condition()

    async def give_back(self):
        async with self.changed:
            self.changed.notify()

    async def lend(self):
        async with self.changed:
            await self.give_back()


async def main():
    print("ready", flush=True)
    await Pool().lend()


asyncio.run(main())

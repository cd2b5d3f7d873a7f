# A look-alike: of two tasks inside `async with` on a condition, the one that waits on it does not hold it.
#
# hangs: yes
# runtime: python3.8 python3.14
# no-finding: deadlock
# brief: holds `changed` and sleeps in writer
import asyncio


async def reader(changed):
    async with changed:
        await changed.wait()


async def writer(changed):
    async with changed:
        await asyncio.sleep(600)


async def main():
    changed = asyncio.Condition()
    tasks = [asyncio.ensure_future(work(changed)) for work in (reader, writer)]
    await asyncio.sleep(0.01)
    print("ready", flush=True)
    async with changed:
        await asyncio.gather(*tasks)


asyncio.run(main())

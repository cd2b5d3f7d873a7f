# A task takes a lock by hand, and awaits a callback whose own task wants that lock.
#
# hangs: yes
# runtime: python3.8 python3.14
# cause: deadlock
# brief: holds `self.sending` and waits for asyncio task
# brief: waits for `self.sending` in
import asyncio


class Link:
    def __init__(self):
        self.sending = asyncio.Lock()

    async def send(self, on_refusal=None):
        await self.sending.acquire()
        try:
            if on_refusal:
                await asyncio.gather(on_refusal())
        finally:
            self.sending.release()


async def main():
    link = Link()
    print("ready", flush=True)
    await link.send(on_refusal=link.send)


asyncio.run(main())

"""Imported by `scenarios.py calls`: a crash under a generator, a coroutine and two callbacks, during an import."""

import asyncio
import os

from support import Callback, native, native_with_gil


class Model:
    def fit(self, count, rate=0.25, *rest, verbose=True, **options):
        nothing, negative, huge, vast = None, -(1 << 40), 1 << 100, 1 << 200
        latin, wide, emoji, long = "café", "模型", "it's 🐍\n", "x" * 1000
        raw, numbers, unique = b"\0ab", list(range(20)), {7}
        table = {"layers": [1, (2.5,)], 3: self}
        os.environ["SET_LATER"] = "set-" + "later-secret"
        environment, copy, raw_copy = os.environ, dict(os.environ), os.environ._data
        only_later = {name: value for name, value in copy.items() if name == "SET_LATER"}
        settings = list(os.environ.values())[::-1]
        ring = []
        ring.append(ring)

        def innermost():
            return native_with_gil.crash() + count

        return native.call_back(Callback(innermost))

    @staticmethod
    def größe(item):
        return Model().fit(3, 0.5, "extra", verbose=False, seed=1)


def batches():
    yield sorted([1], key=lambda item: Model.größe(item))


def delegate():
    yield from batches()


async def step():
    await asyncio.sleep(0)
    return list(delegate())


async def train():
    return await step()


epochs = 12
asyncio.run(train())

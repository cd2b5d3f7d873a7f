# A weak reference's callback runs while its thread is inside a queue, and puts an item into that queue.
#
# hangs: yes
# runtime: python3.7 python3.14
# cause: deadlock
# brief: That is the lock inside a queue
# brief: Next: use queue.SimpleQueue
# no-brief: RLock
import queue
import weakref


class Job:
    pass


class Latest(queue.Queue):
    def _put(self, item):
        self.queue.clear()
        self.queue.append(item)


jobs = Latest()
jobs.put(Job())
watcher = weakref.ref(jobs.queue[0], lambda _: jobs.put("dropped"))
print("ready", flush=True)
jobs.put(Job())

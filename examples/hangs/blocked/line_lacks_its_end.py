# A look-alike: what the reader's loop tests is changed by the read itself, and by no callback.
#
# hangs: yes
# runtime: python3.12
# cause: blocked
# brief: where a message ends
# no-brief: where no thread or task is now
import os
import socket


class Client:
    def __init__(self, line):
        self.line, self.received = line, b""

    def fill(self):
        self.received += self.line.recv(64)

    def read_line(self):
        while b"\n" not in self.received:
            self.fill()


near, far = socket.socketpair()
if os.fork() == 0:
    near.close()
    far.send(b"hello")
    far.recv(64)
    os._exit(0)
far.close()
near.settimeout(600)
print("ready", flush=True)
Client(near).read_line()

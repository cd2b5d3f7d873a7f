# A client reads until a callback sets its flag. The answer has come, and went to another callback.
#
# hangs: yes
# runtime: python3.8 python3.14
# cause: blocked
# brief: goes on while "not self.is_answered"
# brief: `self.is_answered` is changed in
# brief: Next: check that an answer comes, and that handling it changes what that loop tests.
# no-brief: where a message ends
import os
import socket


class Client:
    def __init__(self, line):
        self.line, self.is_answered = line, False

    def on_answer(self):
        self.is_answered = True

    def on_close(self):
        print("ready", flush=True)

    def handle(self, callback):
        try:
            self.line.recv(64)
        except socket.timeout:
            return
        callback()

    def ask(self, callback):
        self.line.send(b"close")
        while not self.is_answered:
            self.handle(callback)


near, far = socket.socketpair()
if os.fork() == 0:
    near.close()
    while far.recv(64):
        far.send(b"closed")
    os._exit(0)
far.close()
near.settimeout(5)
client = Client(near)
client.ask(client.on_close)

# A client closes its stream with data still to send, and the server never reads.
#
# hangs: yes
# runtime: python3.8 python3.14
# cause: blocked
# brief: waits for a connection that it has closed to end in main
# brief: Next: give wait_closed() a timeout
import asyncio
import socket


async def main():
    near, far = socket.socketpair()
    _, writer = await asyncio.open_connection(sock=near)
    writer.write(bytes(8 << 20))
    writer.close()
    print("ready", flush=True)
    await writer.wait_closed()
    far.close()


asyncio.run(main())

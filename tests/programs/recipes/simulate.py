import ctypes
import multiprocessing
import os


def work():
    ctypes.string_at(0)


if __name__ == "__main__":
    workers = [multiprocessing.get_context(os.environ["START_METHOD"]).Process(target=work) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    print([worker.exitcode for worker in workers])

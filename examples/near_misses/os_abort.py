# Python aborts at a script's request, with no fatal error of its own.
#
# signal: SIGABRT
# cause: abort
# no-finding: fatal-error missing-gil during-import at-exit
# brief: Aborted on purpose in give_up
import os


def give_up():
    os.abort()


give_up()

// Crashes under masks and dispositions that are set by other ways than `sigprocmask` and `sigaction`.
#include "cases.h"
#include <aio.h>
#include <mqueue.h>
#include <netdb.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <time.h>

static sigset_t all_but(int signal) {
  sigset_t set;
  sigfillset(&set);
  if (signal) sigdelset(&set, signal);
  return set;
}

CASE(thread_attribute) {
  pthread_t thread;
  pthread_attr_t attributes;
  sigset_t all = all_but(0);
  pthread_attr_init(&attributes), pthread_attr_setsigmask_np(&attributes, &all);
  pthread_create(&thread, &attributes, (void *)first_fault, NULL), idle();
}

CASE(handler_with_a_full_mask) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = (sighandler_t)first_fault, .sa_mask = all_but(0)}, NULL);
  raise(SIGALRM);
}

static void block_all_on_return(int signal, siginfo_t *info, ucontext_t *context) { *(long *)&context->uc_sigmask = -1; }
CASE(mask_that_a_handler_returns_to) { on(SIGBUS, block_all_on_return, SA_SIGINFO), raise(SIGBUS), first_fault(); }

static sigset_t *alarm_due(void) {
  static sigset_t others;
  others = all_but(SIGALRM);
  change_mask(SIG_BLOCK, SIGALRM), on(SIGALRM, first_fault, 0), raise(SIGALRM);
  return &others;
}
CASE(in_sigsuspend) { sigsuspend(alarm_due()); }
CASE(in_ppoll) { ppoll(NULL, 0, NULL, alarm_due()); }
CASE(in_pselect) { pselect(0, NULL, NULL, NULL, NULL, alarm_due()); }
CASE(in_epoll_pwait) { epoll_pwait(epoll_create(1), &(struct epoll_event){0}, 1, -1, alarm_due()); }

CASE(context) {
  ucontext_t blocked, here;
  getcontext(&blocked);
  blocked.uc_sigmask = all_but(0);
  blocked.uc_stack = (stack_t){malloc(1 << 16), 0, 1 << 16};
  makecontext(&blocked, first_fault, 0), swapcontext(&here, &blocked);
}

CASE(by_sigblock) { sigblock(~0), first_fault(); }
CASE(by_sighold) { sighold(SIGSEGV), first_fault(); }
CASE(by_system_call) { syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(long){~0L}, NULL, 8), first_fault(); }

static void run_long_command(void) { system("touch started; sleep 1"); }
CASE(ignored_during_system) {
  unlink("started"), signal(SIGSEGV, SIG_IGN), spawn(run_long_command);
  while (access("started", F_OK)) usleep(1000);
  first_fault();
}

CASE(all_ignored) {
  for (int number = 1; number < 32; number++) signal(number, SIG_IGN);
  raise(SIGSEGV), SAY("ignored\n"), first_fault();
}
CASE(by_sigignore) { sigignore(SIGSEGV), first_fault(); }

static struct sigevent *calling(void *function) {
  static struct sigevent event = {.sigev_notify = SIGEV_THREAD};
  event.sigev_notify_function = function;
  return &event;
}

static void from_a_timer(void *function) {
  timer_t timer;
  CHECK(timer_create(CLOCK_MONOTONIC, calling(function), &timer) == 0);
  timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000}}, NULL), idle();
}
static void overflow_stack(void) { recurse(NULL); }
CASE(timer_thread) { from_a_timer(first_fault); }
CASE(timer_thread_overflow) { from_a_timer(overflow_stack); }

CASE(aio_thread) {
  char byte;
  struct aiocb request = {.aio_fildes = open("/dev/zero", O_RDONLY), .aio_buf = &byte, .aio_nbytes = 1, .aio_sigevent = *calling(first_fault)};
  CHECK(aio_read(&request) == 0), idle();
}

CASE(lookup_thread) {
  struct gaicb request = {.ar_name = "127.0.0.1", .ar_request = &(struct addrinfo){.ai_flags = AI_NUMERICHOST}};
  CHECK(getaddrinfo_a(GAI_NOWAIT, &(struct gaicb *){&request}, 1, calling(first_fault)) == 0), idle();
}

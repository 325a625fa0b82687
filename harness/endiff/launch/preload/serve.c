/* Stop the tool before it reads its arguments, and from there run it once for each request.

   The tool is started with no arguments. Requests come on descriptor 3, and replies go to standard output.
   A request is its length in eight digits, then words that each end in a zero byte: the folder, the files of the
   three standard streams, the settings of TMPDIR and PWD, and the arguments. A reply is one line:

     ready          it waits for the first request
     refused WHY    this tool cannot be kept warm
     ended STATUS   the command ended, and it waits for another
     spent STATUS   the command ended, but left something that cannot be undone */

#include "warm.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum { FIRST_REQUESTS = 3, LENGTH_DIGITS = 8, MAX_REQUEST = 1 << 17, GUARD = 1 << 16 };
enum { FOLDER, INPUT, OUTPUT, ERRORS, TMPDIR, PWD, FIRST_ARGUMENT };

/* All that lasts from one command to the next. */
static struct server {
  struct memory memory;
  struct process process;
  ucontext_t start;
  bool has_started;
  char status[4];
  char request[MAX_REQUEST];
  char *words[MAX_REQUEST + 1];
} *server;

static int (*tool_main)(int, char **, char **);
static bool stops_at_parser;

static void reply(const char *word, const char *detail) {
  struct iovec line[] = {{(char *)word, strlen(word)}, {" ", 1}, {(char *)detail, strlen(detail)}, {"\n", 1}};
  if (writev(REPLIES, line, 4) < 0)
    _exit(1);
}

static void retire(const char *word, const char *detail) {
  reply(word, detail);
  _exit(0);
}

/* The requests end when endiff does. */
static void receive(size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t count = read(REQUESTS, server->request + done, size - done);
    if (count <= 0)
      _exit(0);
    done += count;
  }
}

static int receive_words(void) {
  size_t size = 0;
  receive(LENGTH_DIGITS);
  for (int digit = 0; digit < LENGTH_DIGITS; digit++)
    size = size * 10 + (server->request[digit] - '0');
  if (size > MAX_REQUEST)
    _exit(1);
  receive(size);
  int count = 0;
  for (char *word = server->request; word < server->request + size; word += strlen(word) + 1)
    server->words[count++] = word;
  server->words[count] = NULL;
  return count;
}

static bool open_as(int stream, const char *path, int flags) {
  close(stream);
  return open(path, flags, 0666) == stream;
}

static bool enter_command(char **words) {
  int writing = O_WRONLY | O_CREAT | O_TRUNC;
  if (!open_as(STDIN_FILENO, words[INPUT], O_RDONLY) || !open_as(STDOUT_FILENO, words[OUTPUT], writing))
    return false;
  bool joined = !strcmp(words[ERRORS], words[OUTPUT]);
  if (joined ? dup2(STDOUT_FILENO, STDERR_FILENO) < 0 : !open_as(STDERR_FILENO, words[ERRORS], writing))
    return false;
  return !chdir(words[FOLDER]) && !putenv(words[TMPDIR]) && !putenv(words[PWD]);
}

/* The last thing that `exit` runs, after every destructor. */
static void end_command(int status, void *unused) {
  if (!server || !server->has_started || getpid() != server->process.id)
    return;
  fflush(NULL);
  status &= 255;
  char digits[] = {'0' + status / 100, '0' + status / 10 % 10, '0' + status % 10, 0};
  memcpy(server->status, digits, sizeof digits);
  if (restore_process(&server->process))
    restore_stack_and_resume(&server->memory, &server->start);
  retire("spent", server->status);
}

/* Closed pages on both sides keep the server a mapping of its own, and out of the way of an overrun. */
static void open_server(void) {
  if (dup3(FIRST_REQUESTS, REQUESTS, O_CLOEXEC) < 0 || dup3(STDOUT_FILENO, REPLIES, O_CLOEXEC) < 0)
    _exit(1);
  close(FIRST_REQUESTS);
  char *area = mmap(NULL, sizeof *server + 3 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (area == MAP_FAILED || mprotect(area + GUARD, sizeof *server, PROT_READ | PROT_WRITE))
    retire("refused", "it is out of memory");
  server = (struct server *)(area + GUARD);
}

/* Returns once for each command, with that command's arguments. */
__attribute__((noinline)) static void serve(int *argc, char ***argv) {
  int error_number = errno;
  open_server();
  getcontext(&server->start);
  if (server->has_started) {
    if (!restore_memory(&server->memory))
      retire("spent", server->status);
    reply("ended", server->status);
  } else {
    const char *obstacle = save_process(&server->process);
    if (obstacle || (obstacle = save_memory(&server->memory, server)))
      retire("refused", obstacle);
    server->has_started = true;
    reply("ready", "");
  }
  int count = receive_words();
  if (!enter_command(server->words))
    _exit(1);
  char **arguments = &server->words[FIRST_ARGUMENT - 1];
  arguments[0] = (*argv)[0];
  *argc = count - FIRST_ARGUMENT + 1;
  *argv = arguments;
  errno = error_number;
}

static int warm_main(int argc, char **argv, char **unused) {
  if (!stops_at_parser)
    serve(&argc, &argv);
  return tool_main(argc, argv, environ);
}

int __libc_start_main(int (*main)(int, char **, char **), int argc, char **argv, void *init, void *fini,
                      void *loader_fini, void *stack_end) {
  __typeof__(&__libc_start_main) start = dlsym(RTLD_NEXT, "__libc_start_main");
  const char *stop = getenv("ENDIFF_WARM");
  if (stop && argc == 1) { /* with arguments, it is a shell on the way to the tool */
    stops_at_parser = !strcmp(stop, "parser");
    unsetenv("ENDIFF_WARM");
    unsetenv("LD_PRELOAD");
    unsetenv("QEMU_SET_ENV");
    on_exit(end_command, NULL);
    tool_main = main;
    main = warm_main;
  }
  return start(main, argc, argv, init, fini, loader_fini, stack_end);
}

/* llvm::cl::ParseCommandLineOptions. By then a tool has registered its dialects and passes. */

struct string_ref {
  const char *data;
  size_t size;
};

#define PARSER "_ZN4llvm2cl23ParseCommandLineOptionsEiPKPKcNS_9StringRefEPNS_11raw_ostreamE"
#define OLD_PARSER PARSER "S2_b"
#define NEW_PARSER PARSER "PNS_3vfs10FileSystemES2_b"

bool old_parser(int, char **, struct string_ref, void *, const char *, bool) __asm__(OLD_PARSER);
bool new_parser(int, char **, struct string_ref, void *, void *, const char *, bool) __asm__(NEW_PARSER);

bool old_parser(int argc, char **argv, struct string_ref overview, void *errors, const char *variable, bool dashes) {
  __typeof__(&old_parser) parse = dlsym(RTLD_NEXT, OLD_PARSER);
  if (stops_at_parser && !server)
    serve(&argc, &argv);
  return parse(argc, argv, overview, errors, variable, dashes);
}

bool new_parser(int argc, char **argv, struct string_ref overview, void *errors, void *files, const char *variable,
                bool dashes) {
  __typeof__(&new_parser) parse = dlsym(RTLD_NEXT, NEW_PARSER);
  if (stops_at_parser && !server)
    serve(&argc, &argv);
  return parse(argc, argv, overview, errors, files, variable, dashes);
}

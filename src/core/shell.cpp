#include "core/shell.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <ranges>
#include <utility>

#include "core/error.hpp"

namespace archcast::inline core {
namespace {

/// The time that a command has between SIGTERM and SIGKILL. `srun` and `ssh` need it to stop their remote part.
constexpr int grace_s = 2;

/// Runs its first argument, beside a watcher that waits for the descriptor 3 to close. Only this process can write to
/// that, so it closes if this process dies, and the watcher then stops the whole group.
constexpr const char* watched_shell =
    R"(( (trap '' TERM; read -r _ <&3; kill -TERM 0; sleep "$2"; kill -KILL 0) >/dev/null 2>&1 4>&- & )
exec sh -c "$1" 3<&-)";

class Pipe {
 public:
  Pipe() {
    if (::pipe2(ends_.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  }
  ~Pipe() {
    for (const int end : ends_) ::close(end);
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;

  int read_end() const { return ends_[0]; }
  int write_end() const { return ends_[1]; }
  void close_write_end() { ::close(std::exchange(ends_[1], -1)); }

 private:
  std::array<int, 2> ends_{};
};

/// A pipe that keeps the end of what comes through it, and copies the start to a file if it has one.
class OutputPipe : public Pipe {
 public:
  explicit OutputPipe(const Path& copy) {
    ::fcntl(read_end(), F_SETFL, O_NONBLOCK);
    if (!copy.empty()) copy_.open(copy, std::ios::binary);
  }

  /// Takes as much as a pipe holds, without waiting. It returns that part of the text.
  std::string_view drain() {
    if (text.size() > 2 * kept_bytes) text.erase(0, text.size() - kept_bytes);
    std::array<char, kept_bytes> buffer{};
    const ssize_t result = ::read(read_end(), buffer.data(), buffer.size());
    const ssize_t count = std::max<ssize_t>(result, 0);
    has_writers = result != 0;
    text.append(buffer.data(), count);
    if (count > 0 && copy_.is_open() && copy_.tellp() < most_copied_bytes) copy_.write(buffer.data(), count).flush();
    return std::string_view(text).substr(text.size() - count);
  }

  std::string text;
  bool has_writers = true;

 private:
  static constexpr std::size_t kept_bytes = 1U << 16U;
  static constexpr std::streamoff most_copied_bytes = 100'000'000;

  std::ofstream copy_;
};

/// Cuts a command's output into lines for its listener, until that has had enough.
class LineFeeder {
 public:
  explicit LineFeeder(const ShellCommand& command) : command_(command) {}

  void add(std::string_view text) {
    for (const char letter : text) {
      // A progress bar redraws its line after a carriage return.
      if (letter == '\n' || letter == '\r') {
        if (wants_more && command_.on_line && !trim(line_).empty()) wants_more = command_.on_line(trim(line_));
        line_.clear();
      } else if (line_.size() < longest_line) {
        line_ += letter;
      }
    }
  }

  bool wants_more = true;

 private:
  static constexpr std::size_t longest_line = 16'000'000;

  const ShellCommand& command_;
  std::string line_;
};

/// The shell gets a session of its own, so that all that it starts can be stopped with it. It has no terminal, so a
/// program that would ask for a password fails at once.
pid_t start_shell(const ShellCommand& command, const Pipe& out, const Pipe& errors, const Pipe& lifeline,
                  const Pipe& presence) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, command.input.c_str(), O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&files, out.write_end(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, errors.write_end(), STDERR_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, lifeline.read_end(), 3);
  ::posix_spawn_file_actions_adddup2(&files, presence.write_end(), 4);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  Strings words{"env"};
  words.insert(words.end(), command.variables.begin(), command.variables.end());
  words.insert(words.end(), {"/bin/sh", "-c", watched_shell, "sh", command.line, std::to_string(grace_s)});
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t shell = 0;
  const int error = ::posix_spawn(&shell, "/usr/bin/env", &files, &attributes, arguments.data(), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a shell");
  return shell;
}

/// It leaves the process to be collected, so that its group's number is not given to another.
bool has_ended(pid_t process) {
  siginfo_t info{};
  return ::waitid(P_PID, process, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

}  // namespace

ShellResult run_shell(const ShellCommand& command, const Runner& runner) {
  OutputPipe out(command.output_file);
  OutputPipe errors(command.error_file);
  const Pipe lifeline;
  OutputPipe presence({});  // What the shell starts holds this open, wherever its output goes.
  const pid_t shell = start_shell(command, out, errors, lifeline, presence);
  LineFeeder lines(command);
  constexpr int wait_ms = 10;
  const Stopwatch clock;
  bool ended = false;
  std::exception_ptr error;
  try {
    while (!ended && lines.wants_more && clock.seconds() < command.timeout_s && !runner.cancelled()) {
      std::array<pollfd, 2> pipes{{{out.read_end(), POLLIN}, {errors.read_end(), POLLIN}}};
      ::poll(pipes.data(), pipes.size(), wait_ms);
      ended = has_ended(shell);
      errors.drain();
      lines.add(out.drain());
    }
    if (ended) lines.add("\n");
  } catch (...) {
    error = std::current_exception();
  }
  if (!ended) {
    // The shell itself ends at once, and what it has started may need longer. Stopping early is frequent, so that waits
    // only until the pipes are closed.
    ::kill(-shell, SIGTERM);
    const std::array pipes{&out, &errors, &presence};
    for (OutputPipe* pipe : pipes) pipe->close_write_end();
    const Stopwatch grace;
    while (grace.seconds() < grace_s && (lines.wants_more || std::ranges::any_of(pipes, &OutputPipe::has_writers))) {
      ::poll(nullptr, 0, 1);
      for (OutputPipe* pipe : pipes) pipe->drain();
    }
  }
  ::kill(-shell, SIGKILL);
  int status = 0;
  ::waitpid(shell, &status, 0);
  if (error) std::rethrow_exception(error);

  ShellResult result{
      .timed_out = !ended && lines.wants_more, .output = std::move(out.text), .errors = std::move(errors.text)};
  if (!lines.wants_more) return result;
  if (!ended) {
    result.failure =
        fmt::format("the command did not end within {:g} s; {} allows more", command.timeout_s, option_name("timeout"));
  } else if (WIFSIGNALED(status)) {
    result.failure = fmt::format("the command was killed by signal {}", WTERMSIG(status));
  } else if (WEXITSTATUS(status) != 0) {
    result.failure = fmt::format("the command ended with status {}", WEXITSTATUS(status));
  }
  return result;
}

Strings last_lines(std::string_view text, std::size_t count) {
  // A progress bar redraws its line after a carriage return.
  const std::string plain = replace_all(std::string(text), "\r", "\n");
  Strings lines;
  for (const std::string_view line : split(plain, '\n') | std::views::reverse) {
    if (lines.size() < count && !trim(line).empty()) lines.emplace(lines.begin(), trim(line));
  }
  return lines;
}

std::string quote_last_lines(std::string_view text) {
  constexpr std::size_t shown_lines = 5;
  std::string quoted;
  for (std::string& line : last_lines(text, shown_lines)) {
    // Control characters could rewrite the user's terminal.
    std::ranges::replace_if(line, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
    quoted += fmt::format("\n  | {:.300}", line);
  }
  return quoted;
}

std::string last_line_of(const std::string& command, double timeout_s, const Runner& runner) {
  const ShellResult result = run_shell({command, timeout_s}, runner);
  const std::string said = join(last_lines(result.errors, 1), "");
  if (!result.failure.empty())
    fail("{}{}", result.failure, said.empty() || result.timed_out ? "" : fmt::format(", after it said: {:.300}", said));
  return join(last_lines(result.output, 1), "");
}

}  // namespace archcast::inline core

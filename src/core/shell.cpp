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

#include "core/error.hpp"

namespace archcast::inline core {
namespace {

/// The time that a command has between SIGTERM and SIGKILL. `srun` and `ssh` need it to stop their remote part.
constexpr int grace_s = 2;

/// Runs its first argument, beside a watcher that waits for the descriptor 3 to close. Only this process can write to
/// that, so it closes if this process dies, and the watcher then stops the whole group.
constexpr const char* watched_shell =
    R"(( (trap '' TERM; read -r _ <&3; kill -TERM 0; sleep "$2"; kill -KILL 0) >/dev/null 2>&1 & )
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

  /// Takes as much as a pipe holds, without waiting.
  void drain() {
    std::array<char, kept_bytes> buffer{};
    const ssize_t count = std::max<ssize_t>(::read(read_end(), buffer.data(), buffer.size()), 0);
    text.append(buffer.data(), count);
    if (text.size() > 2 * kept_bytes) text.erase(0, text.size() - kept_bytes);
    if (count > 0 && copy_.is_open() && copy_.tellp() < most_copied_bytes) copy_.write(buffer.data(), count).flush();
  }

  std::string text;

 private:
  static constexpr std::size_t kept_bytes = 1U << 16U;
  static constexpr std::streamoff most_copied_bytes = 100'000'000;

  std::ofstream copy_;
};

/// The shell gets a session of its own, so that all that it starts can be stopped with it. It has no terminal, so a
/// program that would ask for a password fails at once.
pid_t start_shell(const ShellCommand& command, const Pipe& out, const Pipe& errors, const Pipe& lifeline) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, command.input.c_str(), O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&files, out.write_end(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, errors.write_end(), STDERR_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, lifeline.read_end(), 3);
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
  const pid_t shell = start_shell(command, out, errors, lifeline);
  // This says whether the shell has ended.
  const auto listen = [&] {
    constexpr int wait_ms = 10;
    std::array<pollfd, 2> pipes{{{out.read_end(), POLLIN}, {errors.read_end(), POLLIN}}};
    ::poll(pipes.data(), pipes.size(), wait_ms);
    const bool ended = has_ended(shell);
    out.drain();
    errors.drain();
    return ended;
  };
  const Stopwatch clock;
  bool ended = false;
  while (!ended && clock.seconds() < command.timeout_s && !runner.cancelled()) ended = listen();
  if (!ended) {
    // The shell itself ends at once, and what it has started may need longer.
    ::kill(-shell, SIGTERM);
    for (const Stopwatch grace; grace.seconds() < grace_s;) listen();
  }
  ::kill(-shell, SIGKILL);
  int status = 0;
  ::waitpid(shell, &status, 0);

  ShellResult result{.timed_out = !ended, .output = std::move(out.text), .errors = std::move(errors.text)};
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

std::string last_line_of(const std::string& command, double timeout_s, const Runner& runner) {
  const ShellResult result = run_shell({command, timeout_s}, runner);
  const std::string said = join(last_lines(result.errors, 1), "");
  if (!result.failure.empty())
    fail("{}{}", result.failure, said.empty() || result.timed_out ? "" : fmt::format(", after it said: {:.300}", said));
  return join(last_lines(result.output, 1), "");
}

}  // namespace archcast::inline core

#include "measure/shell.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "core/error.hpp"
#include "core/text.hpp"

namespace archcast::measure {
namespace {

/// A pipe that keeps the end of what comes through it.
class OutputPipe {
 public:
  OutputPipe() {
    if (::pipe2(ends_.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
    ::fcntl(read_end(), F_SETFL, O_NONBLOCK);
  }
  ~OutputPipe() {
    for (const int end : ends_) ::close(end);
  }
  OutputPipe(const OutputPipe&) = delete;
  OutputPipe& operator=(const OutputPipe&) = delete;

  int read_end() const { return ends_[0]; }
  int write_end() const { return ends_[1]; }

  /// Takes as much as a pipe holds, without waiting.
  void drain() {
    std::array<char, kept_bytes> buffer{};
    text_.append(buffer.data(), std::max<ssize_t>(::read(read_end(), buffer.data(), buffer.size()), 0));
    if (text_.size() > 2 * kept_bytes) text_.erase(0, text_.size() - kept_bytes);
  }

  std::string last_line() const {
    const std::string_view text = trim(text_);
    return std::string(trim(text.substr(text.find_last_of("\r\n") + 1)));
  }

 private:
  static constexpr std::size_t kept_bytes = 1U << 16U;

  std::array<int, 2> ends_{};
  std::string text_;
};

/// The shell gets a session of its own, so that all that it starts can be stopped with it. It has no terminal, so a
/// program that would ask for a password fails at once.
pid_t start_shell(const std::string& command, const OutputPipe& out, const OutputPipe& errors) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&files, out.write_end(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&files, errors.write_end(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  std::array<const char*, 4> arguments{"sh", "-c", command.c_str(), nullptr};
  pid_t shell = 0;
  const int error =
      ::posix_spawn(&shell, "/bin/sh", &files, &attributes, const_cast<char* const*>(arguments.data()), environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), "/bin/sh");
  return shell;
}

/// It leaves the process to be collected, so that its group's number is not given to another.
bool has_ended(pid_t process) {
  siginfo_t info{};
  return ::waitid(P_PID, process, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

}  // namespace

std::string last_line_of(const std::string& command, double timeout_s, const Runner& runner) {
  OutputPipe out;
  OutputPipe errors;
  const pid_t shell = start_shell(command, out, errors);
  const Stopwatch clock;
  bool ended = false;
  while (!ended && clock.seconds() < timeout_s && !runner.cancelled()) {
    constexpr int wait_ms = 10;
    std::array<pollfd, 2> pipes{{{out.read_end(), POLLIN}, {errors.read_end(), POLLIN}}};
    ::poll(pipes.data(), pipes.size(), wait_ms);
    ended = has_ended(shell);
    out.drain();
    errors.drain();
  }
  ::kill(-shell, SIGKILL);
  int status = 0;
  ::waitpid(shell, &status, 0);

  if (!ended) fail("the command did not end within {:g} s; {} allows more", timeout_s, option_name("timeout"));
  const std::string said =
      errors.last_line().empty() ? "" : fmt::format(", after it said: {:.300}", errors.last_line());
  if (WIFSIGNALED(status)) fail("the command was killed by signal {}{}", WTERMSIG(status), said);
  if (WEXITSTATUS(status) != 0) fail("the command ended with status {}{}", WEXITSTATUS(status), said);
  return out.last_line();
}

}  // namespace archcast::measure

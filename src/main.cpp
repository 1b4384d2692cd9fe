#include <csignal>
#include <cstdlib>
#include <iostream>

#include "cli/cli.hpp"
#include "cli/process_settings.hpp"

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error like a full disk.
  archcast::cli::tune_process();
  const int status = archcast::cli::run_cli(argc, argv);
  std::cout.flush();
  std::quick_exit(status);  // LibTorch takes a tenth of a second to unregister its operators.
}

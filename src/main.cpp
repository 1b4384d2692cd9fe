#include <csignal>
#include <cstdlib>
#include <iostream>

#include "cli/cli.hpp"
#include "cli/process_settings.hpp"
#include "measure/peak_memory.hpp"

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size is then an error like a full disk.
  // This comes first, since the settings below change how much memory a process keeps.
  if (argc == 3 && argv[1] == archcast::measure::peak_memory_argument)
    std::quick_exit(archcast::measure::report_peak_rss(argv[2]));
  archcast::cli::tune_process();
  const int status = archcast::cli::run_cli(argc, argv);
  std::cout.flush();
  std::quick_exit(status);  // LibTorch takes a tenth of a second to unregister its operators.
}

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "cli/cli.hpp"

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit is then an error like a full disk
  const int status = archcast::run_cli(argc, argv);
  std::cout.flush();
  std::quick_exit(status);  // LibTorch takes a tenth of a second to unregister its operators
}

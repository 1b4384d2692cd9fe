#include <cstdlib>
#include <iostream>

#include "cli/cli.hpp"

int main(int argc, char** argv) {
  const int status = archcast::run_cli(argc, argv);
  std::cout.flush();
  std::quick_exit(status);  // LibTorch takes a tenth of a second to unregister its operators
}

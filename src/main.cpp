#include "cli/cli.hpp"

int main(int argc, char** argv) { return archcast::run_cli(argc, argv); }

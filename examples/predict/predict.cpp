#include <archcast/archcast.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: predict RUN ARCH [TASK [HARDWARE]]");
  archcast::Model model(argv[1]);
  const archcast::Encoding encoding = model.encode(argv[2]);
  std::cout << encoding.arch << ": " << encoding.nodes << " nodes, " << encoding.operations << " operations\n";

  const archcast::Query query{argc > 3 ? argv[3] : "", argc > 4 ? argv[4] : ""};
  const auto predictions = model.predict({argv[2]}, query);
  for (const auto& [label, estimate] : predictions.front())
    std::cout << label << ' ' << estimate.value << " from " << estimate.low << " to " << estimate.high << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}

// Does through the installed header what test_front_ends.py does through the command and Python, and prints the
// answers as lines of tab-separated fields.

#include <archcast/archcast.hpp>
#include <exception>
#include <iomanip>
#include <iostream>

namespace {

void answer(const std::string& table, const std::string& space, const std::string& label) {
  const archcast::Dataset rows = archcast::read_dataset(table, space, {label});
  const archcast::Predictor model = archcast::fit(rows);
  std::cout << std::setprecision(17);
  for (const archcast::Row& row : rows.rows) {
    const archcast::Interval predicted = model.predict({row.arch}).front().at(label);
    std::cout << "predict\t" << predicted.value << '\t' << predicted.low << '\t' << predicted.high << '\n';
  }
  std::cout << "evaluate\t" << archcast::evaluate(model, rows).front().rmse << '\n';
  for (const archcast::Candidate& found : archcast::search(model, {.maximize = label, .count = 3}))
    std::cout << "search\t" << found.prediction.at(label).value << '\n';
  for (const archcast::Row& trial : archcast::Optimizer({.space = space, .maximize = label}).ask())
    std::cout << "ask\t" << trial.arch << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 1;
  try {
    answer(argv[1], argv[2], argv[3]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}

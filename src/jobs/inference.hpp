#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/labels.hpp"
#include "nn/predictor.hpp"

namespace archcast {

/// A task and hardware that replace those of every row. Blank leaves each row its own.
struct ContextChoice {
  std::string task;  ///< A name, a feature file, or classes separated by spaces.
  std::string hardware;
};

/// The feature file that a row's task names, relative to the row's table, if there is such a file.
std::optional<Path> task_file(const Table& table, std::size_t row, const std::string& task);

/// Finds the heads and tasks that the rows of a table ask a predictor for.
class Inference {
 public:
  /// Subjects need their resolutions.
  Inference(Predictor& predictor, const Table& table, const std::vector<Subject>& subjects, ContextChoice choice = {});

  /// [label][row], for all the predictor's labels. A row that names no task or hardware, where there are several, gets
  /// no estimate of the labels that need one. Throws a UserError for unknown ones, or if a row gets no estimate at all.
  std::vector<std::vector<Estimate>> predict_all();

  /// For judging: a task or hardware that the predictor has no head for gets the mean of the label's heads.
  std::vector<Estimate> predict_rows(const LabelSpec& label, const Indices& rows);

  /// The head and task that give a label for every architecture. Throws a UserError if the choice names none.
  static std::pair<int, Predictor::TaskId> route(Predictor& predictor, const LabelSpec& label,
                                                 const ContextChoice& choice);

 private:
  static constexpr int none = -1;
  static constexpr int unknown = -2;

  const std::string& context(const LabelSpec& label, std::size_t row) const;
  int head_for(const LabelSpec& label, std::size_t row);
  Predictor::TaskId task_for(std::size_t row);
  std::string known_contexts(const LabelSpec& label) const;
  void check_choice() const;
  void warn_of_resolutions() const;
  std::vector<std::vector<Estimate>> run(const Indices& rows, const std::vector<int>& heads);

  Predictor& predictor_;
  const PredictorInfo& info_;
  const Table& table_;
  const std::vector<Subject>& subjects_;
  ContextChoice choice_;
  std::map<std::pair<std::string, std::string>, Predictor::TaskId> tasks_;
  std::map<std::pair<std::string, std::string>, int> heads_;
};

}  // namespace archcast

#pragma once

#include "core/files.hpp"
#include "data/frame.hpp"

namespace archcast::io {

/// `inputs` is the count of columns and then the rows, and `labels` has one for each row, all separated by white space.
/// The columns are x0, x1 and so on, and then `label`.
data::Frame read_number_lists(const Path& inputs, const Path& labels, const std::string& label);

}  // namespace archcast::io

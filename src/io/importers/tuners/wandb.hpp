#pragma once

#include "data/frame.hpp"

namespace archcast::io {

/// Makes an export of Weights & Biases an ordinary table, and leaves any other as it is. Its own columns, such as
/// `_runtime`, are marked as ignored. The dicts `config` and `summary`, which its API gives, become a column for each
/// key.
void flatten_wandb_columns(data::Frame& table);

}  // namespace archcast::io

// The file config.json of a model of Hugging Face's `transformers`, as a point of the space `transformer`.
#pragma once

#include "core/files.hpp"
#include "data/database.hpp"

namespace archcast::io {

bool is_hugging_face_config(const Path& path);

/// The space that has only this model, and a table with its one row. Throws a UserError for a design that the space
/// cannot state exactly.
data::Database read_hugging_face_config(const Path& path);

}  // namespace archcast::io

#include "graph/onnx/completing.hpp"
#include "graph/onnx/editing.hpp"
#include "graph/onnx/observing.hpp"
#include "graph/onnx/reading.hpp"
#include "graph/onnx/writing.hpp"
#include "graph/onnx_files.hpp"

namespace archcast::graph {

const OnnxLibrary* archcast_onnx() {
  static const OnnxLibrary library{read_onnx,   read_declared_inputs, observing_model, model_from_text,  complete_model,
                                   write_model, read_editable,        write_editable,  describe_editable};
  return &library;
}

}  // namespace archcast::graph

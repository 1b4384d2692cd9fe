#include "graph/onnx/parsing.hpp"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/wire_format_lite.h>

#include <cstdio>
#include <cstring>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace archcast::graph {
namespace {

namespace fs = std::filesystem;
namespace protobuf = google::protobuf;
using Wire = protobuf::internal::WireFormatLite;

constexpr std::size_t largest_message = std::numeric_limits<int>::max();

[[noreturn]] void fail_as_damaged(const Path& file) {
  const std::string start = read_file(file, 32);
  if (start.empty()) fail("the file is empty");
  if (start.starts_with("version https://git-lfs"))
    fail("this is a Git LFS pointer; fetch the file itself with `git lfs pull`");
  fail("this is not an ONNX model, or it is cut short or damaged");
}

std::size_t checked_size(const Path& file) {
  const std::size_t size = fs::file_size(file);
  if (size >= largest_message) fail("an ONNX file cannot have over 2 GiB; save its weights as external data");
  return size;
}

/// Copies a message field by field, and leaves out the large values of its tensors.
class WeightSkipper {
 public:
  explicit WeightSkipper(protobuf::io::CodedInputStream& input) : input_(input) {}

  /// Copies up to the input's limit. False if the message is damaged.
  bool copy(const protobuf::Descriptor& message, std::string& bytes) {
    protobuf::io::StringOutputStream sink(&bytes);
    protobuf::io::CodedOutputStream output(&sink);
    while (input_.BytesUntilLimit() > 0) {
      const std::uint32_t tag = input_.ReadTag();
      const bool has_length = Wire::GetTagWireType(tag) == Wire::WIRETYPE_LENGTH_DELIMITED;
      if (!(has_length ? copy_field(message, tag, output) : Wire::SkipField(&input_, tag, &output))) return false;
      if (input_.CurrentPosition() - skipped_ > limits::graph_bytes) fail_for_size();
    }
    return true;
  }

 private:
  [[noreturn]] static void fail_for_size() {
    fail("without its weights it still has over {} MiB, which is the limit", limits::graph_bytes / limits::mebibyte);
  }

  bool copy_field(const protobuf::Descriptor& message, std::uint32_t tag, protobuf::io::CodedOutputStream& output) {
    int length = 0;
    if (!input_.ReadVarintSizeAsInt(&length) || length > input_.BytesUntilLimit()) return false;
    const protobuf::FieldDescriptor* field = message.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
    // A constant that can be folded takes at most ten bytes an element.
    const bool large = length > 10 * limits::folded_elements && field != nullptr;
    std::string bytes;
    if (large && field->message_type() != nullptr) {
      const auto [limit, depth_left] = input_.IncrementRecursionDepthAndPushLimit(length);
      if (depth_left < 0 || !copy(*field->message_type(), bytes)) return false;
      input_.PopLimit(limit);
      input_.DecrementRecursionDepth();
    } else if (large && &message == onnx::TensorProto::descriptor() && field->name().ends_with("_data")) {
      // An empty segment, which no exporter writes, marks the tensor.
      tag = Wire::MakeTag(onnx::TensorProto::kSegmentFieldNumber, Wire::WIRETYPE_LENGTH_DELIMITED);
      skipped_ += length;
      if (!input_.Skip(length)) return false;
    } else {
      if (length > limits::graph_bytes) fail_for_size();
      if (!input_.ReadString(&bytes, length)) return false;
    }
    // Each of these becomes an object that is far larger than its bytes can be.
    if (field != nullptr && field->message_type() == onnx::NodeProto::descriptor() && ++nodes_ > limits::graph_nodes)
      fail("it has over {} nodes, which is the limit", limits::graph_nodes);
    if (++fields_ > 2 * limits::graph_tensors)
      fail("it has over {} tensors, which is the limit", limits::graph_tensors);
    output.WriteTag(tag);
    output.WriteVarint32(bytes.size());
    output.WriteString(bytes);
    return true;
  }

  protobuf::io::CodedInputStream& input_;
  std::size_t skipped_ = 0;
  std::size_t nodes_ = 0;
  std::size_t fields_ = 0;
};

void parse_bytes(const std::string& bytes, const Path& file, onnx::ModelProto& model) {
  // The opsets come after the graph, so a file that was cut between two fields lacks them.
  if (!model.ParseFromString(bytes) || !model.has_graph() || model.opset_import().empty()) fail_as_damaged(file);
}

}  // namespace

onnx::ModelProto parse_model(const Path& file) {
  checked_size(file);
  onnx::ModelProto model;
  parse_bytes(read_file(file), file, model);
  return model;
}

onnx::ModelProto& parse_model_without_weights(const Path& file, protobuf::Arena& arena) {
  const std::size_t size = checked_size(file);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> handle(std::fopen(file.c_str(), "rbe"), std::fclose);
  if (!handle) fail("it cannot be read: {}", std::strerror(errno));
  protobuf::io::FileInputStream stream(::fileno(handle.get()));
  protobuf::io::CodedInputStream input(&stream);
  input.PushLimit(static_cast<int>(size));
  std::string bytes;
  if (!WeightSkipper(input).copy(*onnx::ModelProto::descriptor(), bytes)) fail_as_damaged(file);
  onnx::ModelProto& model = *protobuf::Arena::Create<onnx::ModelProto>(&arena);
  parse_bytes(bytes, file, model);
  return model;
}

}  // namespace archcast::graph

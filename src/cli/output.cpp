#include "cli/output.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/random.hpp"
#include "io/csv.hpp"

namespace archcast::cli {

void check_output_name(const Path& out, const OutputKind& kind) {
  if (is_standard_output(out) && !kind.streams)
    fail("-o -: this command writes {}, which cannot go to standard output", kind.name);
  static const Strings formats{".csv",  ".tsv", ".h5",          ".hdf5",    ".yaml",    ".yml",  ".json",   ".jsonl",
                               ".xlsx", ".xls", ".ods",         ".parquet", ".feather", ".onnx", ".tflite", ".pt",
                               ".pth",  ".pkl", ".safetensors", ".npy",     ".npz",     ".html", ".svg",    ".png",
                               ".pdf",  ".md",  ".xml",         ".toml",    ".gz",      ".zip",  ".db",     ".sqlite"};
  const std::string ending = extension(out);
  if (!position(formats, ending) || position(kind.extensions, ending) || std::filesystem::is_directory(out)) return;
  fail("{}: this command writes {}, and not {}; {}", out.string(), kind.name, ending,
       kind.extensions.empty() ? "name it without that ending" : "end the name in " + listing(kind.extensions));
}

void write_output(const Path& out, std::string_view bytes) {
  if (!is_standard_output(out)) return write_file(out, bytes);
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0)
    throw std::runtime_error(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
}

void write_table(const Path& out, const data::Frame& table) {
  is_standard_output(out) ? write_output(out, io::format_csv(table)) : io::write_csv(out, table);
}

Path write_beside(const Path& out, const std::string& ending, const std::string& markup) {
  // With a fingerprint of the rest, a page that the user has edited since no longer counts as archcast's.
  const auto signature_of = [](std::string_view text) {
    return fmt::format("<!-- archcast {:016x} -->\n", fingerprint(text));
  };
  const auto is_free = [&](const Path& file) {
    if (!std::filesystem::is_regular_file(std::filesystem::symlink_status(file)))
      return !std::filesystem::exists(std::filesystem::symlink_status(file));
    const std::string text = read_file(file, 256 * limits::mebibyte);
    return text.ends_with(signature_of(std::string_view(text).substr(0, text.rfind("<!-- archcast "))));
  };
  Path file = Path(out).replace_extension(ending);
  for (int number = 2; !is_free(file); ++number)
    file = out.parent_path() / fmt::format("{}-{}{}", out.stem().string(), number, ending);
  write_file(file, markup + signature_of(markup));
  return file;
}

std::string output_name(const Path& out) { return is_standard_output(out) ? "standard output" : out.string(); }

std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-./=").find(letter) != std::string_view::npos;
  };
  return !word.empty() && std::ranges::all_of(word, plain) ? word : '\'' + replace_all(word, "'", "'\\''") + '\'';
}

}  // namespace archcast::cli

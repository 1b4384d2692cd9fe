#include "io/importers/foreign.hpp"

#include <algorithm>
#include <vector>

#include "core/text.hpp"

namespace archcast::io {

std::string describe_foreign_file(const Path& path) {
  struct Format {
    Strings starts;
    Strings extensions;
    const char* advice;
  };
  static const std::vector<Format> formats{
      {{"\xD0\xCF\x11\xE0"}, {".xlsx", ".xls", ".ods", ".numbers"}, "save this workbook as CSV"},
      {{"PAR1"},
       {".parquet"},
       "this is a Parquet file; save it as CSV, such as with pandas.read_parquet(FILE).to_csv(OUT)"},
      {{"ARROW1"},
       {".feather", ".arrow"},
       "this is an Arrow file; save it as CSV, such as with pandas.read_feather(FILE).to_csv(OUT)"},
      {{"SQLite format 3"}, {}, "this is an SQLite database; export its table as CSV"},
      {{"\x93NUMPY"}, {".npz"}, "this is a NumPy file; save its rows as CSV, with a column arch"},
      {{"BZh9",
        "\xFD"
        "7zXZ",
        "\x28\xB5\x2F\xFD", "7z\xBC\xAF"},
       {".zip", ".tar", ".tgz"},
       "this is an archive; unpack it first, or pack one file with gzip"},
      {{"\x89PNG", "\xFF\xD8\xFF"}, {}, "this is an image; `archcast data embed` takes folders of those"},
      {{"%PDF-"}, {}, "this is a PDF document; save its table as CSV"},
      {{"<!DOCTYPE", "<!doctype", "<html", "<?xml"},
       {},
       "this is a web page or XML, perhaps from a download that failed"},
      {{"version https://git-lfs"}, {}, "this is a Git LFS pointer; fetch the file itself with `git lfs pull`"},
      {{}, {".tflite", ".ort"}, "this is a network for one runtime; give the ONNX file that it was made from"},
      {{}, {".safetensors"}, "this is a model or its weights, and a table is needed here"}};
  const std::string start = std::filesystem::is_regular_file(path) ? read_file(path, 32) : "";
  for (const Format& format : formats) {
    const auto starts_it = [&](const std::string& magic) { return start.starts_with(magic); };
    if (position(format.extensions, extension(path)) || std::ranges::any_of(format.starts, starts_it))
      return format.advice;
  }
  return {};
}

}  // namespace archcast::io

#include "report/documents.hpp"

#include <zip.h>

#include <map>

#include "core/error.hpp"
#include "report/markup.hpp"

namespace archcast::report {
namespace {

constexpr std::string_view schemas = "http://schemas.openxmlformats.org";

std::string cell_xml(const std::string& text, bool as_text) {
  if (text.empty()) return "<c/>";
  if (const auto number = as_text ? std::nullopt : parse_number(text)) return fmt::format("<c><v>{}</v></c>", *number);
  return fmt::format(R"(<c t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>)", escape_markup(text));
}

std::string sheet_xml(const Sheet& sheet) {
  std::string rows;
  for (const Strings& row : sheet.grid) {
    rows += "<row>";
    for (std::size_t column = 0; column < row.size(); ++column)
      rows += cell_xml(row[column], column < sheet.text_columns);
    rows += "</row>";
  }
  return fmt::format(
      R"(<worksheet xmlns="{}/spreadsheetml/2006/main"><sheetViews><sheetView workbookViewId="0">)"
      R"(<pane ySplit="1" topLeftCell="A2" state="frozen"/></sheetView></sheetViews>)"
      R"(<cols><col min="1" max="{}" width="16" customWidth="1"/></cols><sheetData>{}</sheetData></worksheet>)",
      schemas, sheet.grid.front().size(), rows);
}

std::string relationship(std::size_t id, std::string_view type, std::string_view target) {
  return fmt::format(R"(<Relationship Id="rId{}" Type="{}/officeDocument/2006/relationships/{}" Target="{}"/>)", id,
                     schemas, type, target);
}

std::string relationships(const std::string& entries) {
  return fmt::format(R"(<Relationships xmlns="{}/package/2006/relationships">{}</Relationships>)", schemas, entries);
}

std::string content_type(std::string_view part, std::string_view type) {
  return fmt::format(
      R"(<Override PartName="/xl/{}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"/>)",
      part, type);
}

void write_zip(const Path& path, const std::map<std::string, std::string>& parts) {
  write_atomically(path, [&](const Path& temporary) {
    zip_t* archive = zip_open(temporary.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    bool good = archive != nullptr;
    for (const auto& [name, content] : parts)
      good = good &&
             zip_file_add(archive, name.c_str(), zip_source_buffer(archive, content.data(), content.size(), 0), 0) >= 0;
    if (good && zip_close(archive) == 0) return;
    const std::string reason = archive == nullptr ? "it cannot be opened" : zip_strerror(archive);
    zip_discard(archive);
    throw std::runtime_error(fmt::format("{}: cannot write: {}", path.string(), reason));
  });
}

}  // namespace

std::string render_markdown(const Grid& grid) {
  std::string text;
  for (const Strings& row : grid) {
    for (std::string cell : row) {
      for (const char* mark : {"\\", "|", "*", "_", "`", "[", "]", "~", "$"})
        cell = replace_all(cell, mark, std::string("\\") + mark);
      text += "| " + replace_all(escape_markup(cell), "\n", " ") + ' ';
    }
    text += "|\n";
    if (&row == grid.data()) text += '|' + join(Strings(row.size(), "---"), "|") + "|\n";
  }
  return text;
}

void write_workbook(const Path& path, const std::vector<Sheet>& sheets) {
  std::map<std::string, std::string> parts;
  std::string names;
  std::string links;
  std::string types = content_type("workbook.xml", "sheet.main");
  for (std::size_t id = 1; id <= sheets.size(); ++id) {
    const std::string part = fmt::format("worksheets/sheet{}.xml", id);
    parts["xl/" + part] = sheet_xml(sheets[id - 1]);
    names += fmt::format(R"(<sheet name="{0}" sheetId="{1}" r:id="rId{1}"/>)", escape_markup(sheets[id - 1].name), id);
    links += relationship(id, "worksheet", part);
    types += content_type(part, "worksheet");
  }
  parts["xl/workbook.xml"] =
      fmt::format(R"(<workbook xmlns="{0}/spreadsheetml/2006/main" xmlns:r="{0}/officeDocument/2006/relationships">)"
                  "<bookViews><workbookView/></bookViews><sheets>{1}</sheets></workbook>",
                  schemas, names);
  parts["xl/_rels/workbook.xml.rels"] = relationships(links);
  parts["_rels/.rels"] = relationships(relationship(1, "officeDocument", "xl/workbook.xml"));
  parts["[Content_Types].xml"] = fmt::format(
      R"(<Types xmlns="{}/package/2006/content-types"><Default Extension="xml" ContentType="application/xml"/>)"
      R"(<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{}</Types>)",
      schemas, types);
  for (auto& [name, content] : parts) content.insert(0, R"(<?xml version="1.0" encoding="UTF-8" standalone="yes"?>)");
  write_zip(path, parts);
}

}  // namespace archcast::report

#include "analysis/formula/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace archcast::analysis::formula {
namespace {

enum class Language : std::uint8_t { text, c, python };
enum Binding : std::uint8_t { additive, multiplicative, sign, atom };

struct Snippet {
  std::string text;
  Binding binding = atom;

  std::string at_least(Binding needed) const { return binding < needed ? '(' + text + ')' : text; }
};

/// What a file defines for an operation that the language lacks, or where it would raise an error or differ on NaN.
struct Helper {
  Code code;
  std::string_view name, c, python;
};

constexpr std::array<Helper, 9> helpers{{
    {Code::div, "divide", "", "a / b if b else a * math.copysign(math.inf, b)"},
    {Code::min, "smaller", "a < b ? a : b", "a if a < b else b"},
    {Code::max, "larger", "a > b ? a : b", "a if a > b else b"},
    {Code::square, "square", "a * a", "a * a"},
    {Code::sin, "sin", "", "math.sin(a) if math.isfinite(a) else math.nan"},
    {Code::cos, "cos", "", "math.cos(a) if math.isfinite(a) else math.nan"},
    {Code::exp, "exp", "", "math.inf if a > 709.78 else math.exp(a)"},
    {Code::log, "log", "", "math.log(a) if a > 0 else -math.inf if a == 0 else math.nan"},
    {Code::sqrt, "sqrt", "", "math.sqrt(a) if a >= 0 else math.nan"},
}};

std::string_view body(const Helper& helper, Language language) {
  return language == Language::text ? "" : (language == Language::c ? helper.c : helper.python);
}

Snippet write_operation(Code code, const Snippet& a, const Snippet& b, Language language) {
  const std::string arguments = operands(code) == 1 ? a.text : a.text + ", " + b.text;
  const auto* helper = std::ranges::find(helpers, code, &Helper::code);
  if (helper != helpers.end() && !body(*helper, language).empty())
    return {fmt::format("{}({})", helper->name, arguments)};
  const auto compare = [&](const char* mark) -> Snippet {
    if (language == Language::c) return {fmt::format("({} {} {} ? 1.0 : 0.0)", a.text, mark, b.text)};
    return {fmt::format("{}({} {} {})", language == Language::python ? "float" : "", a.text, mark, b.text)};
  };
  switch (code) {
    case Code::add:
      if (b.binding > additive && b.text.starts_with('-')) return {a.text + " - " + b.text.substr(1), additive};
      return {a.text + " + " + b.at_least(multiplicative), additive};
    case Code::mul:  // a * (b * c) differs from a * b * c only by rounding
      return {a.at_least(multiplicative) + " * " + b.at_least(b.text.starts_with('-') ? atom : multiplicative),
              multiplicative};
    case Code::div:
      return {a.at_least(multiplicative) + " / " + b.at_least(atom), multiplicative};
    case Code::neg:
      return {'-' + a.at_least(atom), sign};
    case Code::greater:
      return compare(">");
    case Code::less:
      return compare("<");
    case Code::equal:
      return compare("==");
    default:
      return {fmt::format("{}{}({})", language == Language::python ? "math." : "", code_names[static_cast<int>(code)],
                          arguments)};
  }
}

std::string write(const Expression& expression, const Strings& names, Language language) {
  std::vector<Snippet> stack;
  for (const auto& [code, variable, constant] : expression) {
    Snippet piece;
    if (code == Code::variable) {
      piece = {names[variable]};
    } else if (code == Code::constant) {
      piece = {fmt::format("{}", constant), std::signbit(constant) ? sign : atom};
      if (language != Language::text && piece.text.find_first_of(".e") == std::string::npos) piece.text += ".0";
    } else {
      piece = write_operation(code, stack[stack.size() - operands(code)], stack.back(), language);
    }
    stack.resize(stack.size() - operands(code));
    stack.push_back(std::move(piece));
  }
  return stack.back().text;
}

std::string define_helpers(const Expression& expression, Language language) {
  std::string text;
  for (const Helper& helper : helpers) {
    if (body(helper, language).empty() || std::ranges::count(expression, helper.code, &Instruction<double>::code) == 0)
      continue;
    const bool two = operands(helper.code) == 2;
    text += language == Language::c ? fmt::format("static double {}(double a{}) {{ return {}; }}\n\n", helper.name,
                                                  two ? ", double b" : "", helper.c)
                                    : fmt::format("def {}(a: float{}) -> float:\n    return {}\n\n\n", helper.name,
                                                  two ? ", b: float" : "", helper.python);
  }
  return text;
}

}  // namespace

Strings identifiers(const Strings& headers) {
  Strings taken = words(
      "False None True and as assert async auto await bool break case char class const continue def default del do "
      "double elif else enum except extern false finally float for from global goto if import in inline int is lambda "
      "long nonlocal not or pass raise register restrict return short signed sizeof static struct switch true try "
      "typedef typeof union unsigned void volatile while with yield asm linux unix errno NAN INFINITY NULL M_E M_PI "
      "math tanh predict");
  for (const Helper& helper : helpers) taken.emplace_back(helper.name);
  Strings names;
  for (std::string name : headers) {
    std::ranges::replace_if(name, [](char letter) { return (letter & 0x80) != 0 || std::isalnum(letter) == 0; }, '_');
    name.erase(std::ranges::unique(name, [](char a, char b) { return a == '_' && b == '_'; }).begin(), name.end());
    while (name.ends_with('_')) name.pop_back();
    if (name.empty() || std::isalpha(name.front()) == 0) name.insert(0, "x");
    while (position(taken, name)) name += '_';
    taken.push_back(names.emplace_back(name));
  }
  return names;
}

std::string to_text(const Expression& expression, const Strings& names) {
  return write(expression, names, Language::text);
}

std::string to_c(const Expression& expression, const Strings& names, bool classify, const std::string& comment) {
  std::string unused;
  for (std::size_t at = 0; at < names.size(); ++at) {
    const auto uses = [&](const Instruction<double>& step) {
      return step.code == Code::variable && step.variable == at;
    };
    if (std::ranges::none_of(expression, uses)) unused += fmt::format("  (void){};\n", names[at]);
  }
  return fmt::format("/* {} */\n#include <math.h>\n\n{}double predict(double {}) {{\n{}  return {}{};\n}}\n", comment,
                     define_helpers(expression, Language::c), join(names, ", double "), unused,
                     write(expression, names, Language::c), classify ? " > 0 ? 1 : 0" : "");
}

std::string to_python(const Expression& expression, const Strings& names, bool classify, const std::string& comment) {
  const std::string value = write(expression, names, Language::python);
  const std::string code =
      fmt::format("{}def predict({}: float) -> float:\n    return {}\n", define_helpers(expression, Language::python),
                  join(names, ": float, "), classify ? "float(" + value + " > 0)" : value);
  return fmt::format("# {}\n{}\n\n{}", comment, code.find("math.") == std::string::npos ? "" : "import math\n", code);
}

}  // namespace archcast::analysis::formula

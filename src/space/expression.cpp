#include "space/expression.hpp"

#include <algorithm>
#include <boost/parser/parser.hpp>
#include <cmath>
#include <map>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace archcast::space {
namespace {

namespace bp = boost::parser;

using Binary = double (*)(double, double);
using Variables = std::span<const double>;

/// Sums of decimal fractions are not exact, so numbers that are this near count as equal.
bool about_equal(double a, double b) { return a == b || std::abs(a - b) <= 1e-12 * std::min(std::abs(a), std::abs(b)); }

Binary operation_named(const std::string& name) {
  static const std::map<std::string, Binary> all{
      {"or", [](double a, double b) -> double { return a != 0 || b != 0 ? 1 : 0; }},
      {"and", [](double a, double b) -> double { return a != 0 && b != 0 ? 1 : 0; }},
      {"==", [](double a, double b) -> double { return about_equal(a, b) ? 1 : 0; }},
      {"!=", [](double a, double b) -> double { return about_equal(a, b) ? 0 : 1; }},
      {"<", [](double a, double b) -> double { return a < b && !about_equal(a, b) ? 1 : 0; }},
      {">", [](double a, double b) -> double { return a > b && !about_equal(a, b) ? 1 : 0; }},
      {"<=", [](double a, double b) -> double { return a < b || about_equal(a, b) ? 1 : 0; }},
      {">=", [](double a, double b) -> double { return a > b || about_equal(a, b) ? 1 : 0; }},
      {"+", [](double a, double b) { return a + b; }},
      {"-", [](double a, double b) { return a - b; }},
      {"*", [](double a, double b) { return a * b; }},
      {"/", [](double a, double b) { return a / b; }},
      {"//", [](double a, double b) { return std::floor(a / b); }},
      {"%", [](double a, double b) { return a - (b * std::floor(a / b)); }},
      {"**", [](double a, double b) { return std::pow(a, b); }},
      {"min", [](double a, double b) { return std::min(a, b); }},
      {"max", [](double a, double b) { return std::max(a, b); }}};
  return all.at(name);
}

Expression constant_of(double value, bool is_text = false) {
  return {[value](Variables /*variables*/) { return value; }, is_text};
}

Expression combine(const std::string& name, Expression left, Expression right) {
  if ((left.is_text || right.is_text) && name != "==" && name != "!=")
    fail("text can only be compared with ==, != or in, and not with {}", name);
  return {[operation = operation_named(name), a = std::move(left.value), b = std::move(right.value)](Variables values) {
            return operation(a(values), b(values));
          },
          false, position({"+", "-", "*", "/", "//", "%", "**", "min", "max"}, name).has_value()};
}

/// The operands that have been read and not yet used. The grammar never takes back an action, but by failing whole.
class OperandStack {
 public:
  explicit OperandStack(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  void push(Expression operand) { stack_.push_back(std::move(operand)); }
  Expression pop() {
    Expression top = std::move(stack_.back());
    stack_.pop_back();
    return top;
  }
  void push_name(const std::string& name) {
    const bool is_truth = position({"true", "false"}, lower(name)).has_value();
    push(is_truth ? constant_of(lower(name) == "true" ? 1 : 0) : vocabulary_.variable(name));
  }
  void push_text(const std::string& text) { push(constant_of(vocabulary_.text(text), true)); }
  void apply(const std::string& name) {
    Expression right = pop();
    push(combine(name, pop(), std::move(right)));
  }
  /// In a chain such as a < b < c, the stack holds the truth so far, and the last operand.
  void begin_chain(double truth) { stack_.insert(stack_.end() - 1, constant_of(truth)); }
  void extend_chain(const std::string& name) {
    const Expression right = pop();
    push(combine(name, pop(), right));
    apply("and");
    push(right);
  }
  /// In a list, it holds the truth so far, and what is looked for.
  void try_member() {
    Expression member = pop();
    const Expression sought = pop();
    push(combine("==", sought, std::move(member)));
    apply("or");
    push(sought);
  }
  void negate() { push(combine("==", pop(), constant_of(0))); }

 private:
  const Vocabulary& vocabulary_;
  std::vector<Expression> stack_;
};

template <typename Act>
auto on_stack(Act act) {
  return [act](auto& context) { act(_globals(context)); };
}
auto applying(const char* name) {
  return on_stack([name](OperandStack& stack) { stack.apply(name); });
}
auto chaining(const char* name) {
  return on_stack([name](OperandStack& stack) { stack.extend_chain(name); });
}
auto pushing(double value) {
  return on_stack([value](OperandStack& stack) { stack.push(constant_of(value)); });
}
auto beginning(double truth) {
  return on_stack([truth](OperandStack& stack) { stack.begin_chain(truth); });
}
const auto ending = on_stack([](OperandStack& stack) { stack.pop(); });
const auto negating = on_stack([](OperandStack& stack) { stack.negate(); });
const auto trying = on_stack([](OperandStack& stack) { stack.try_member(); });
const auto absolute = on_stack([](OperandStack& stack) {
  const Expression inner = stack.pop();
  stack.push(combine("max", inner, combine("-", constant_of(0), inner)));
});
const auto taking_number = [](auto& context) { _globals(context).push(constant_of(_attr(context))); };
const auto taking_name = [](auto& context) { _globals(context).push_name(_attr(context)); };
const auto taking_text = [](auto& context) { _globals(context).push_text(_attr(context)); };

const bp::rule<struct disjunction_tag> disjunction = "a condition";
const bp::rule<struct conjunction_tag> conjunction = "a condition";
const bp::rule<struct negation_tag> negation = "a condition";
const bp::rule<struct members_tag> members = "a list";
const bp::rule<struct link_tag> link = "a comparison";
const bp::rule<struct addition_tag> addition = "a value";
const bp::rule<struct product_tag> product = "a value";
const bp::rule<struct factor_tag> factor = "a value";
const bp::rule<struct atom_tag> atom = "a value";
const bp::rule<struct identifier_tag, std::string> identifier = "a name";

const auto name_letter = bp::char_('a', 'z') | bp::char_('A', 'Z') | bp::char_('0', '9') | bp::char_("_.");
auto keyword(const char* word) { return bp::lexeme[bp::lit(word) >> !name_letter]; }

const auto disjunction_def = conjunction >> *((keyword("or") | "||") >> conjunction)[applying("or")];
const auto conjunction_def = negation >> *((keyword("and") | "&&") >> negation)[applying("and")];
const auto negation_def =
    (keyword("not") >> negation)[negating] |
    (addition >> -((keyword("in") >> members) | (keyword("not") >> keyword("in") >> members)[negating] |
                   ((&bp::char_("<>=!"))[beginning(1)] >> +link)[ending]));
const auto members_def = (bp::char_("[(")[beginning(0)] >> addition[trying] % ',' >> bp::char_(")]"))[ending];
const auto link_def = ("==" >> addition)[chaining("==")] | ("!=" >> addition)[chaining("!=")] |
                      ("<=" >> addition)[chaining("<=")] | (">=" >> addition)[chaining(">=")] |
                      ('<' >> addition)[chaining("<")] | ('>' >> addition)[chaining(">")];
const auto addition_def = product >> *(('+' >> product)[applying("+")] | ('-' >> product)[applying("-")]);
const auto product_def = factor >> *(('*' >> factor)[applying("*")] | ("//" >> factor)[applying("//")] |
                                     ('/' >> factor)[applying("/")] | ('%' >> factor)[applying("%")]);
const auto factor_def =
    (bp::lit('-')[pushing(0)] >> factor)[applying("-")] | (atom >> -((bp::lit("**") | '^') >> factor)[applying("**")]);
const auto identifier_def = bp::lexeme[+name_letter];
const auto atom_def = ('(' >> disjunction >> ')') | (&bp::char_("0123456789.") >> bp::double_[taking_number]) |
                      bp::quoted_string("'\"")[taking_text] | bp::quoted_string('`')[taking_name] |
                      (keyword("min") >> '(' >> addition >> +(',' >> addition)[applying("min")] >> ')') |
                      (keyword("max") >> '(' >> addition >> +(',' >> addition)[applying("max")] >> ')') |
                      (keyword("abs") >> '(' >> addition >> ')')[absolute] | identifier[taking_name];
BOOST_PARSER_DEFINE_RULES(disjunction, conjunction, negation, members, link, addition, product, factor, atom,
                          identifier);

}  // namespace

Expression parse_condition(const std::string& text, const Vocabulary& vocabulary) {
  if (text.size() > limits::constraint_length) fail("it has over {} characters", limits::constraint_length);
  constexpr int most_nested = 8;
  int depth = 0;
  for (const char letter : text) {
    depth += static_cast<int>(letter == '(') - static_cast<int>(letter == ')');
    if (depth > most_nested) fail("it has over {} brackets within each other", most_nested);
  }
  OperandStack stack(vocabulary);
  auto at = text.begin();
  if (!bp::prefix_parse(at, text.end(), bp::with_globals(disjunction, stack), bp::ws) || at != text.end())
    fail("it cannot be read from {} on; write it as in Python, such as \"width % heads == 0\"",
         excerpt(std::string(at, text.end())));
  Expression condition = stack.pop();
  if (condition.is_arithmetic) fail("it is a number, and lacks a comparison such as <= 100");
  return condition;
}

}  // namespace archcast::space

#include "io/pickle.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <unordered_map>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace archcast::io {
namespace {

using Kind = PyValue::Kind;

/// Protocol 2 writes bytes as the string whose code points they are.
std::string latin1_bytes(std::string_view utf8) {
  std::string bytes;
  for (std::size_t at = 0; at < utf8.size(); ++at) {
    const bool pair = (utf8[at] & 0x80) != 0 && at + 1 < utf8.size();
    bytes += pair ? static_cast<char>(((utf8[at] & 3) << 6) | (utf8[at + 1] & 0x3F)) : utf8[at];
    if (pair) ++at;
  }
  return bytes;
}

class Machine {
 public:
  Machine(std::string_view& bytes, std::deque<PyValue>& values) : bytes_(bytes), size_(bytes.size()), values_(values) {}

  const PyValue& run() {
    return *with_place([&] { return fmt::format("byte {} of the pickle", size_ - bytes_.size()); },
                       [&] {
                         for (auto code = read<std::uint8_t>(); code != '.'; code = read<std::uint8_t>()) {
                           if (!scalar(code) && !container(code) && !reference(code))
                             fail("unknown instruction {:#04x}", code);
                         }
                         return pop();
                       });
  }

 private:
  bool scalar(std::uint8_t code) {
    switch (code) {
      case 0x80:
        take(1);
        break;  // PROTO
      case 0x95:
        take(8);
        break;  // FRAME
      case 'N':
        stack_.push_back(&none_);
        break;
      case 0x88:
        small_integer(1);
        break;
      case 0x89:
        small_integer(0);
        break;
      case 'K':
        small_integer(read<std::uint8_t>());
        break;
      case 'M':
        number(read<std::uint16_t>());
        break;
      case 'J':
        number(read<std::int32_t>());
        break;
      case 0x8a:
        long_integer(take(read<std::uint8_t>()));
        break;
      case 'G':
        number(std::bit_cast<double>(__builtin_bswap64(read<std::uint64_t>())));
        break;
      case 'U':
      case 'C':
      case 0x8c:
        text(read<std::uint8_t>());
        break;
      case 'T':
      case 'B':
      case 'X':
        text(read<std::uint32_t>());
        break;
      case 0x8d:
      case 0x8e:
      case 0x96:
        text(read<std::uint64_t>());
        break;
      default:
        return false;
    }
    return true;
  }

  bool container(std::uint8_t code) {
    switch (code) {
      case '(':
        marks_.push_back(stack_.size());
        break;
      case ']':
      case ')':
      case 0x8f:
        push({.kind = Kind::list});
        break;
      case '}':
        push({.kind = Kind::dict});
        break;
      case 't':
      case 'l':
      case 0x91:
        push({.kind = Kind::list, .items = pop(marked())});
        break;
      case 'd':
        push({.kind = Kind::dict, .items = pop(marked())});
        break;
      case 0x85:
      case 0x86:
      case 0x87:
        push({.kind = Kind::list, .items = pop(code - 0x84)});
        break;
      case 'a':
        extend(1, Kind::list);
        break;
      case 's':
        extend(2, Kind::dict);
        break;
      case 'e':
      case 0x90:
        extend(marked(), Kind::list);
        break;
      case 'u':
        extend(marked(), Kind::dict);
        break;
      case '0':
        pop();
        break;
      case '1':
        pop(marked());
        break;
      case '2':
        stack_.push_back(top());
        break;
      default:
        return false;
    }
    return true;
  }

  bool reference(std::uint8_t code) {
    switch (code) {
      case 'q':
        memo_[read<std::uint8_t>()] = top();
        break;
      case 'r':
        memo_[read<std::uint32_t>()] = top();
        break;
      case 0x94:
        memo_.emplace(memo_.size(), top());
        break;
      case 'h':
        recall(read<std::uint8_t>());
        break;
      case 'j':
        recall(read<std::uint32_t>());
        break;
      case 'c': {
        const std::string_view module = line();
        name(module, line());
        break;
      }
      case 0x93: {
        const auto parts = pop(2);
        name(parts[0]->text, parts[1]->text);
        break;
      }
      case 0x92:
        pop();
        [[fallthrough]];  // NEWOBJ_EX, whose keyword arguments are dropped
      case 'R':
      case 0x81:
        call();
        break;
      case 'b': {
        const PyValue* state = pop();
        top()->state = state;
        break;
      }
      case 'Q':
        push({.kind = Kind::stored, .items = {pop()}});
        break;
      default:
        return false;
    }
    return true;
  }

  std::string_view take(std::size_t count) {
    if (count > bytes_.size()) fail("it ends too soon; the file is cut short or damaged");
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  template <typename T>
  T read() {
    T value;
    std::memcpy(&value, take(sizeof(T)).begin(), sizeof(T));
    return value;
  }

  std::string_view line() {
    const std::string_view taken = take(bytes_.find('\n'));
    take(1);
    return taken;
  }

  /// A value takes a hundred bytes here, and hardly ever under three in a pickle.
  void push(PyValue value) {
    if (++made_ > ((size_ - bytes_.size()) / 3) + (limits::mebibyte / 2)) too_large();
    stack_.push_back(&values_.emplace_back(std::move(value)));
  }

  [[noreturn]] static void too_large() { fail("it expands to far more than the size of the file"); }

  void number(double value) { push({.kind = Kind::number, .number = value}); }
  void text(std::size_t length) { push({.kind = Kind::text, .text = std::string(take(length))}); }

  void name(std::string_view module, std::string_view member) {
    push({.kind = Kind::name, .text = fmt::format("{:.200}.{:.200}", module, member)});
  }

  /// Tables of architectures are mostly these, so each is made once.
  void small_integer(std::uint8_t value) {
    if (small_[value] == nullptr) small_[value] = &values_.emplace_back(PyValue{Kind::number, 1.0 * value});
    stack_.push_back(small_[value]);
  }

  void long_integer(std::string_view digits) {
    double value = digits.empty() ? 0 : static_cast<std::int8_t>(digits.back());
    for (auto at = std::ssize(digits) - 2; at >= 0; --at) value = (value * 256) + (digits[at] & 0xFF);
    number(value);
  }

  PyValue* top() {
    if (stack_.empty()) fail("a value is missing; the file is damaged");
    return stack_.back();
  }

  PyValue* pop() {
    PyValue* value = top();
    stack_.pop_back();
    return value;
  }

  std::vector<const PyValue*> pop(std::size_t count) {
    if (count > stack_.size()) fail("a value is missing; the file is damaged");
    std::vector<const PyValue*> values(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return values;
  }

  /// How many values stand above the last mark, which is then forgotten.
  std::size_t marked() {
    if (marks_.empty() || marks_.back() > stack_.size()) fail("a mark is missing; the file is damaged");
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  /// An object that takes items, such as an OrderedDict, becomes the container that it acts as.
  void extend(std::size_t count, Kind kind) {
    const auto items = pop(count);
    PyValue& target = *top();
    if (target.kind == Kind::object) target = {.kind = kind};
    if (target.kind != kind || (kind == Kind::dict && count % 2 != 0))
      fail("items are added to the wrong kind of value");
    target.items.insert(target.items.end(), items.begin(), items.end());
  }

  void recall(std::size_t key) {
    const auto entry = memo_.find(key);
    if (entry == memo_.end()) fail("it refers to a value that was never stored; the file is damaged");
    stack_.push_back(entry->second);
  }

  void call() {
    constexpr std::size_t most_arguments = 16;  // arguments can be shared, so copying all could take any memory
    const auto parts = pop(2);
    const std::string maker = parts[0]->kind == Kind::name ? parts[0]->text : "";
    const auto& arguments = parts[1]->items;
    if (maker == "_codecs.encode" && !arguments.empty()) {
      copied_ += arguments[0]->text.size();
      if (copied_ > (4 * size_) + limits::mebibyte) too_large();
      return push({.kind = Kind::text, .text = latin1_bytes(arguments[0]->text)});
    }
    const auto kept = std::min(arguments.size(), most_arguments);
    push({.kind = Kind::object, .text = maker, .items = {arguments.begin(), arguments.begin() + kept}});
  }

  std::string_view& bytes_;
  std::size_t size_;
  std::size_t copied_ = 0;
  std::size_t made_ = 0;
  std::deque<PyValue>& values_;
  PyValue& none_ = values_.emplace_back();
  std::vector<PyValue*> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::size_t, PyValue*> memo_;
  std::array<PyValue*, 256> small_{};
};

}  // namespace

const PyValue* PyValue::find(std::string_view key) const {
  for (std::size_t at = 0; kind == Kind::dict && at + 1 < items.size(); at += 2) {
    if (items[at]->kind == Kind::text && items[at]->text == key) return items[at + 1];
  }
  return nullptr;
}

const PyValue& PyValue::at(std::string_view key) const {
  const PyValue* value = find(key);
  if (value == nullptr) fail("a dict with the key \"{}\" was expected", key);
  return *value;
}

const PyValue& PyValue::item(std::size_t index) const {
  if (index >= items.size()) fail("a list of at least {} was expected", count_of(index + 1, "item"));
  return *items[index];
}

const PyValue& Unpickler::load(std::string_view& bytes) { return Machine(bytes, values_).run(); }

}  // namespace archcast::io

#include "analysis/formula/breeding.hpp"

#include <algorithm>
#include <utility>

#include "analysis/formula/expression.hpp"

namespace archcast::analysis::formula {
namespace {

using Piece = std::span<const Instruction<float>>;

Piece whole(const Program& program) { return {program.instructions, static_cast<std::size_t>(program.size)}; }

Piece ending_at(const Program& program, int end) {
  return {program.instructions + start_of(program.instructions, end), program.instructions + end};
}

Piece random_part(const Program& program, Rng& rng) {
  return ending_at(program, 1 + static_cast<int>(rng.below(program.size)));
}

/// The longer, the likelier.
Piece random_term(const Program& program, Rng& rng) {
  const auto* inside = program.instructions + rng.below(program.size);
  Piece term = ending_at(program, program.size);
  while (term.data() > inside) term = ending_at(program, static_cast<int>(term.data() - program.instructions));
  return term;
}

/// Empty if that is too long.
Program joined(std::initializer_list<Piece> pieces) {
  Program result;
  for (const Piece piece : pieces) {
    if (result.size + piece.size() > longest_program) return {};
    std::ranges::copy(piece, result.instructions + std::exchange(result.size, result.size + piece.size()));
  }
  return result;
}

Program replaced(const Program& program, Piece old, Piece with) {
  return joined(
      {{program.instructions, old.data()}, with, {old.data() + old.size(), program.instructions + program.size}});
}

/// Cost models are mostly products, so those are drawn most.
int frequency(Code code) {
  if (code == Code::mul) return 12;
  if (code == Code::add || code == Code::div) return 7;
  return code == Code::greater || code == Code::less || code == Code::equal || code == Code::tanh ? 1 : 2;
}

}  // namespace

Breeder::Breeder(const Rows& rows, int variables, const std::vector<Code>& operations, int most_size)
    : rows_(rows), variables_(variables), most_size_(most_size) {
  for (const Code code : operations) pool_.insert(pool_.end(), frequency(code), code);
}

Instruction<float> Breeder::leaf(Rng& rng) const {
  if (rng.uniform() < 0.85) return {Code::variable, static_cast<std::uint16_t>(rng.below(variables_))};
  return {.code = Code::constant,
          .constant = static_cast<float>(rng.uniform() < 0.5 ? 1 + rng.below(4) : 2 * rng.normal())};
}

void Breeder::grow(Program& program, int depth, Rng& rng) const {
  const Instruction<float> step = depth == 0 || rng.uniform() < 0.3 ? leaf(rng) : Instruction<float>{rng.pick(pool_)};
  for (int operand = 0; operand < operands(step.code); ++operand) grow(program, depth - 1, rng);
  program.instructions[program.size++] = step;
}

Program Breeder::random_expression(int depth, Rng& rng) const {
  Program program;
  grow(program, depth, rng);
  return program;
}

bool Breeder::fits(const Program& program) const {
  const int size = expression_size(program);
  return program.size > 0 && size <= most_size_ && size - 1 - program.size <= 3 * most_terms;
}

Program Breeder::random_program(Rng& rng) const {
  Program program;
  for (std::size_t terms = 1 + rng.below(3); terms > 0 || program.size == 0; terms -= terms > 0 ? 1 : 0) {
    const Program longer = joined({whole(program), whole(random_expression(static_cast<int>(rng.below(4)), rng))});
    if (fits(longer)) program = longer;
  }
  return program;
}

Program Breeder::wrapped(Piece piece, Rng& rng) const {
  const Instruction<float> step{rng.pick(pool_)};
  if (operands(step.code) == 1) return joined({piece, {&step, 1}});
  Program other = random_expression(rng.uniform() < 0.8 ? 0 : 1, rng);
  if (step.code != Code::mul && step.code != Code::div && rng.uniform() < 0.5) {
    // A constant to add or compare with is of use only if it is of the size of the piece's own values.
    std::array<float, longest_program + 1> stack{};
    run(piece.data(), std::ssize(piece), rows_.variables + rng.below(rows_.count), rows_.stride, stack.data());
    if (std::isfinite(stack[1]))
      other = {
          1,
          {{.code = Code::constant, .constant = step.code == Code::add && rng.below(3) == 0 ? -stack[1] : stack[1]}}};
  }
  return rng.uniform() < 0.7 ? joined({piece, whole(other), {&step, 1}}) : joined({whole(other), piece, {&step, 1}});
}

Instruction<float> Breeder::altered(Instruction<float> step, Rng& rng) const {
  if (step.code == Code::constant && rng.uniform() < 0.9) {
    step.constant *= static_cast<float>(std::exp(rng.normal() * std::pow(0.003, rng.uniform())));
    return step;
  }
  if (operands(step.code) == 0) return leaf(rng);
  Code code = rng.pick(pool_);
  while (operands(code) != operands(step.code)) code = rng.pick(pool_);
  return {code};
}

Program Breeder::vary(const Program& parent, const Program& donor, Rng& rng) const {
  const Piece part = random_part(parent, rng);
  switch (rng.below(16)) {
    case 0:
    case 1:
    case 2:
      return replaced(parent, part, random_part(donor, rng));
    case 3:
      return replaced(parent, random_term(parent, rng), random_term(donor, rng));
    case 4:
      return joined({whole(parent), random_part(donor, rng)});
    case 5:
      return joined({whole(parent), whole(random_expression(2, rng))});
    case 6:
      return replaced(parent, random_term(parent, rng), {});
    case 7:
      return replaced(parent, part, whole(random_expression(2, rng)));
    case 8:  // one of its operands takes an operation's place
      return part.size() == 1 ? Program()
                              : replaced(parent, part,
                                         ending_at(parent, static_cast<int>(part.data() - parent.instructions + 1 +
                                                                            rng.below(part.size() - 1))));
    case 9:
    case 10:
    case 11:
      return replaced(parent, part, whole(wrapped(part, rng)));
    default: {
      const Instruction<float> step = altered(part.back(), rng);
      return replaced(parent, part.last(1), {&step, 1});
    }
  }
}

Program Breeder::child(const Program& parent, const Program& donor, Rng& rng) const {
  for (int tries = 0; tries < 8; ++tries) {
    Program result = vary(parent, donor, rng);
    // A second change lets a program at the limit give something up for something new.
    if (result.size > 0 && (!fits(result) || rng.uniform() < 0.2)) result = vary(result, donor, rng);
    if (fits(result)) return result;
  }
  return parent;
}

}  // namespace archcast::analysis::formula

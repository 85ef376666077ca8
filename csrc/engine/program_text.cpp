#include "engine/program_text.h"

#include <c10/util/StringUtil.h>

#include <algorithm>
#include <sstream>

#include "engine/stages.h"

namespace tk {
namespace {

// How a dtype appears in device code; see kernels/formats.h.
struct Format {
  ScalarType dtype;
  std::string_view name;
  std::string_view compute_type;
  std::string_view conversion = compute_type;
};

constexpr std::array kFormats{
    Format{ScalarType::Bool, "bool", "int", "bool"},
    Format{ScalarType::Byte, "uint8", "int", "to_byte"},
    Format{ScalarType::Char, "int8", "int"},
    Format{ScalarType::Short, "int16", "int"},
    Format{ScalarType::Int, "int32", "int"},
    Format{ScalarType::Long, "int64", "int64_t", "to_int64"},
    Format{ScalarType::Half, "float16", "float"},
    Format{ScalarType::BFloat16, "bfloat16", "float"},
    Format{ScalarType::Float, "float32", "float"},
    Format{ScalarType::Double, "float64", "double"},
    Format{ScalarType::ComplexFloat, "complex64", "Complex64", ""},
    Format{ScalarType::ComplexDouble, "complex128", "Complex128", ""},
};

const Format& format_of(ScalarType dtype) {
  const auto* found = std::ranges::find(kFormats, dtype, &Format::dtype);
  TORCH_INTERNAL_ASSERT(found != kFormats.end(), "kernels cannot compute with ", dtype);
  return *found;
}

// A value, as something that the conversion to `to` can take. An int64_t may be a struct.
std::string cast_source(ScalarType from, ScalarType to, const std::string& value) {
  if (from != ScalarType::Long || to == from) return value;
  return c10::str("int64_to_", to == ScalarType::Bool ? "bool" : format_of(to).compute_type, "(",
                  value, ")");
}

constexpr std::array<std::string_view, 2> kSides{"rows", "columns"};

class Writer {
 public:
  explicit Writer(std::span<const Node> nodes) : nodes_(nodes), stages_(nodes) {
    int source = 0;
    int output = static_cast<int>(std::ranges::count_if(nodes, &Node::is_source));
    int word = 0;
    for (const Node& node : nodes) {
      slots_.push_back(node.is_source() ? source++ : node.has_operand() ? output++ : word);
      if (node.kind == Kind::kConstant) word += words_in(node.dtype);
    }
  }

  ProgramText write() && {
    write_identity();
    write_merge();
    write_settle();
    write_evaluate();
    if (is_contraction()) write_contraction();
    text_.definitions = body_.str();
    return std::move(text_);
  }

 private:
  using Kind = Node::Kind;

  // Has `write(node, index)` fill a block for each reduction, which runs in its stage.
  template <typename Write>
  void for_each_reduction(const Write& write) {
    for (size_t index = 0; index < nodes_.size(); ++index) {
      if (!nodes_[index].merges()) continue;
      body_ << "  if (stage == " << stages_.ready[index] - 1 << ") {\n";
      write(nodes_[index], index);
      body_ << "  }\n";
    }
  }

  // The arguments by which part_of() and set_part() find a part of a reduction's tally.
  [[nodiscard]] std::string place(size_t reduction, int part) const {
    const int words = words_in(nodes_[reduction].dtype);
    return c10::str(stages_.first_word[reduction] + (part * words), ", ", words);
  }

  void write_identity() {
    body_ << "inline Tally identity(const int stage) {\n  Tally tally = blank_tally();\n";
    for_each_reduction([&](const Node& node, size_t index) {
      for (int part = 0; part < std::ssize(node.arguments); ++part) {
        const Words words = identity_of(node.reducer, node.dtype, part);
        body_ << "    set_part(tally, " << place(index, part) << ", make_words("
              << c10::Join("u, ", words) << "u));\n";
      }
    });
    body_ << "  return tally;\n}\n";
  }

  void write_merge() {
    body_ << "inline Tally merge(const int stage, Tally a, Tally b) {\n";
    for_each_reduction([&](const Node& node, size_t index) {
      const Format& format = use(node.dtype);
      const int parts = static_cast<int>(node.arguments.size());
      std::vector<std::string> names;
      for (const char tally : {'a', 'b'}) {
        for (int part = 0; part < parts; ++part) {
          body_ << "    " << format.compute_type << " " << names.emplace_back(c10::str(tally, part))
                << " = decode_" << format.name << "(part_of(" << tally << ", " << place(index, part)
                << "));\n";
        }
      }
      text_.functions.emplace(function_of(node.reducer));
      if (restarts(node)) {
        body_ << "    a0 = op_where(int(op_ne(b1, decode_" << format.name
              << "(one_word(0u)))), b0, op_" << function_of(node.reducer) << "(a0, b0));\n";
      } else {
        body_ << (parts == 1 ? "    a0 = op_" : "    merge_") << function_of(node.reducer) << "("
              << c10::Join(", ", names) << ");\n";
      }
      for (int part = 0; part < parts; ++part) {
        body_ << "    set_part(a, " << place(index, part) << ", encode_" << format.name << "(a"
              << part << "));\n";
      }
    });
    body_ << "  return a;\n}\n";
  }

  // `write(index)` gives a node its stored form, or else returns false.
  //
  // Node n has its stored form in wn and, if anything computes with it, its value in vn. So a value
  // is rounded by being encoded, and a plain copy never looks at the bits.
  template <typename Write>
  void write_nodes(const Write& write) {
    for (size_t index = 0; index < nodes_.size(); ++index) {
      if (!write(index) || !is_computed_with(index)) continue;
      const Format& format = use(nodes_[index].dtype);
      body_ << "  " << format.compute_type << " v" << index << " = decode_" << format.name << "(w"
            << index << ");\n";
    }
  }

  [[nodiscard]] bool is_computed_with(int index) const {
    return std::ranges::any_of(nodes_, [&](const Node& node) {
      if (node.kind == Kind::kLoad || node.kind == Kind::kStore) return node.arguments[1] == index;
      return node.kind == Kind::kApply && std::ranges::count(node.arguments, index) > 0;
    });
  }

  void write_settle() {
    body_ << "inline void settle(const int stage, Tally total, INOUT(Totals) totals) {\n";
    int settled = 0;
    write_nodes([&](size_t index) {
      if (stages_.count() == 0 || !stages_.uniform[index]) return false;
      write_node(nodes_[index], index);
      if (!stages_.is_settled(index)) return true;
      const std::string kept = c10::str("totals.value[", settled++, "]");
      body_ << "  if (stage == " << stages_.ready[index] - 1 << ") " << kept << " = w" << index
            << "; else w" << index << " = " << kept << ";\n";
      return true;
    });
    body_ << "}\n";
    text_.settled = settled;
  }

  void write_evaluate() {
    std::vector<bool> needed(nodes_.size(), !is_contraction());
    for (size_t index = 0; index < nodes_.size(); ++index) {
      if (nodes_[index].kind == Kind::kOutput) mark_cone(index, Kind::kPart, needed);
    }
    int settled = 0;
    body_ << "inline Tally evaluate(const int stage, INOUT(Runs) runs, const int j, Totals totals) "
             "{\n  Tally term = blank_tally();\n";
    write_nodes([&](size_t index) {
      if (stages_.is_settled(index)) {
        body_ << "  Words w" << index << " = totals.value[" << settled++ << "];\n";
        return true;
      }
      if (needed[index]) write_node(nodes_[index], index);
      return static_cast<bool>(needed[index]);
    });
    body_ << "  return term;\n}\n";
  }

  [[nodiscard]] bool is_contraction() const {
    return std::ranges::contains(nodes_, Kind::kFactor, &Node::kind);
  }

  // Marks a node and all that it needs, down to those of the kind `last`.
  void mark_cone(size_t index, Kind last, std::vector<bool>& marks) const {
    if (marks[index]) return;
    marks[index] = true;
    if (nodes_[index].kind == last) return;
    for (const int argument : nodes_[index].arguments) mark_cone(argument, last, marks);
  }

  void write_cone(size_t root) {
    std::vector<bool> needed(nodes_.size());
    mark_cone(root, Kind::kFactor, needed);
    write_nodes([&](size_t index) {
      if (needed[index]) write_node(nodes_[index], index);
      return static_cast<bool>(needed[index]);
    });
  }

  void write_contraction() {
    for (const Node& node : nodes_) {
      if (node.kind != Kind::kFactor) continue;
      const std::string_view side = kSides.at(node.part);
      const int fetched = node.arguments.front();
      body_ << "inline Words factor_" << side << "(Runs runs, const int j) {\n"
            << "  const int stage = 0;\n";
      write_cone(fetched);
      body_ << "  return w" << fetched << ";\n}\n"
            << "inline Words widened_" << side << "(Words factor) {\n  return ";
      const ScalarType dtype = nodes_[fetched].dtype;
      body_ << (dtype == node.dtype
                    ? "factor"
                    : encoded(node.dtype,
                              cast_source(dtype, node.dtype,
                                          c10::str("decode_", use(dtype).name, "(factor)"))))
            << ";\n}\n";
    }
    write_accumulate(*std::ranges::find(nodes_, Kind::kReduce, &Node::kind));
  }

  void write_accumulate(const Node& sum) {
    const Node& term = nodes_[sum.arguments.front()];
    const std::string place = c10::str("0, ", words_in(sum.dtype));
    const std::string total =
        c10::str("decode_", use(sum.dtype).name, "(part_of(sum, ", place, "))");
    body_ << "inline Tally accumulate(Tally sum, Words rows, Words columns) {\n";
    write_cone(sum.arguments.front());
    // A product need not be rounded on its way into a sum.
    const std::string added =
        term.function == "mul" && c10::isFloatingType(sum.dtype)
            ? c10::str("fma(v", c10::Join(", v", term.arguments), ", ", total, ")")
            : c10::str("op_add(", total, ", decode_", use(sum.dtype).name, "(w",
                       sum.arguments.front(), "))");
    body_ << "  set_part(sum, " << place << ", " << encoded(sum.dtype, added)
          << ");\n  return sum;\n}\n";
  }

  std::string encoded(ScalarType dtype, const std::string& value) {
    return c10::str("encode_", use(dtype).name, "(", use(dtype).conversion, "(", value, "))");
  }

  void write_node(const Node& node, size_t index) {
    const int size = element_size(node.dtype);
    const auto& arguments = node.arguments;
    const std::string start = c10::str("  Words w", index, " = ");
    const auto address = [&] {
      return c10::str("displaced(w", arguments[0], ", v", arguments[1], ", ", size, "), ", size);
    };
    // Until the stages that it waits for are over, an address or a condition means nothing.
    const std::string is_ready = c10::str("stage >= ", stages_.ready[index]);
    switch (node.kind) {
      case Kind::kInput:
      case Kind::kPosition:
        body_ << start << "element(runs.of[" << slots_[index] << "], " << size << ", j);\n";
        break;
      case Kind::kConstant:
        body_ << start << constant(node.dtype, slots_[index]) << ";\n";
        break;
      case Kind::kApply:
        body_ << start << encoded(node.dtype, application(node)) << ";\n";
        break;
      case Kind::kFactor:
        body_ << start << kSides.at(node.part) << ";\n";
        break;
      case Kind::kReduce:
      case Kind::kScan:
      case Kind::kSort:
        for (int part = 0; part < std::ssize(arguments); ++part) {
          body_ << "  if (stage == " << stages_.ready[index] - 1 << ") set_part(term, "
                << place(index, part) << ", w" << arguments[part] << ");\n";
        }
        break;
      case Kind::kPart:
        body_ << start << "part_of(total, " << place(arguments[0], node.part) << ");\n";
        break;
      case Kind::kLoad:
        body_ << start << is_ready
              << (arguments.size() > 2 ? c10::str(" && w", arguments[2], ".x != 0u") : "")
              << " ? load(" << address() << ") : one_word(0u);\n";
        break;
      case Kind::kStore:
        body_ << "  if (stage == STAGES && w" << arguments[3] << ".x != 0u) store(" << address()
              << ", w" << arguments[2] << ");\n";
        break;
      case Kind::kCheck:
        body_ << start << is_ready << " ? checked(w" << c10::Join(", w", arguments)
              << ") : one_word(0u);\n";
        break;
      case Kind::kOutput:
        body_ << "  set_element(runs.of[" << slots_[index] << "], " << size << ", j, w"
              << arguments[0] << ");\n";
        break;
    }
  }

  // Spelled out, since Mesa is slow to inline and unroll a loop for each of many constants.
  static std::string constant(ScalarType dtype, int first_word) {
    std::array<std::string, Words().size()> words;
    words.fill("0u");
    for (int word = 0; word < words_in(dtype); ++word)
      words.at(word) = c10::str("args.constant[", first_word + word, "].word");
    return c10::str("make_words(", c10::Join(", ", words), ")");
  }

  std::string application(const Node& node) {
    const std::string arguments = "v" + c10::Join(", v", node.arguments);
    if (node.function.empty())
      return cast_source(nodes_[node.arguments.front()].dtype, node.dtype, arguments);
    constexpr size_t kLongName = 48;
    if (text_.name.size() < kLongName) text_.name += "_" + node.function;
    text_.functions.insert(node.function);
    return c10::str("op_", node.function, "(", arguments, ")");
  }

  const Format& use(ScalarType dtype) {
    text_.dtypes.insert(dtype);
    return format_of(dtype);
  }

  std::span<const Node> nodes_;
  Stages stages_;
  ProgramText text_;
  std::ostringstream body_;
  std::vector<int> slots_;  // each node's place among the operands, or the constants' words
};

}  // namespace

ProgramText write_program(std::span<const Node> nodes) { return Writer(nodes).write(); }

bool is_computable(ScalarType dtype) {
  return std::ranges::find(kFormats, dtype, &Format::dtype) != kFormats.end();
}

}  // namespace tk

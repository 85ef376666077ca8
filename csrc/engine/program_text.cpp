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
    Format{ScalarType::Long, "int64", "int64_t"},
    Format{ScalarType::Half, "float16", "float"},
    Format{ScalarType::BFloat16, "bfloat16", "float"},
    Format{ScalarType::Float, "float32", "float"},
    Format{ScalarType::Double, "float64", "double"},
    Format{ScalarType::ComplexFloat, "complex64", "Complex<float>"},
    Format{ScalarType::ComplexDouble, "complex128", "Complex<double>"},
};

const Format& format_of(ScalarType dtype) {
  const auto* found = std::ranges::find(kFormats, dtype, &Format::dtype);
  TORCH_INTERNAL_ASSERT(found != kFormats.end(), "kernels cannot compute with ", dtype);
  return *found;
}

class Writer {
 public:
  explicit Writer(std::span<const Node> nodes) : nodes_(nodes), stages_(nodes) {}

  ProgramText write() && {
    write_identity();
    write_merge();
    write_settle();
    write_evaluate();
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
        body_ << "    a0 = op_where(int(op_ne(b1, " << format.compute_type << "(0))), b0, op_"
              << function_of(node.reducer) << "(a0, b0));\n";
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
    next_output_ = static_cast<int>(std::ranges::count_if(nodes_, &Node::is_source));
    constant_words_ = 0;
    int settled = 0;
    body_ << "inline Tally evaluate(const int stage, INOUT(Runs) runs, const int j, Totals totals) "
             "{\n  Tally term = blank_tally();\n";
    write_nodes([&](size_t index) {
      if (stages_.is_settled(index)) {
        body_ << "  Words w" << index << " = totals.value[" << settled++ << "];\n";
      } else {
        write_node(nodes_[index], index);
      }
      return true;
    });
    body_ << "  return term;\n}\n";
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
        body_ << start << "element(runs.of[" << next_source_++ << "], " << size << ", j);\n";
        break;
      case Kind::kConstant:
        body_ << start << next_constant(node.dtype) << ";\n";
        break;
      case Kind::kApply:
        body_ << start << "encode_" << use(node.dtype).name << "(" << use(node.dtype).conversion
              << "(" << application(node) << "));\n";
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
        body_ << start << is_ready << " ? load(" << address() << ") : one_word(0u);\n";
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
        body_ << "  set_element(runs.of[" << next_output_++ << "], " << size << ", j, w"
              << arguments[0] << ");\n";
        break;
    }
  }

  // Spelled out, since Mesa is slow to inline and unroll a loop for each of many constants.
  std::string next_constant(ScalarType dtype) {
    std::array<std::string, Words().size()> words;
    words.fill("0u");
    for (int word = 0; word < words_in(dtype); ++word)
      words.at(word) = c10::str("args.constant[", constant_words_++, "]");
    return c10::str("make_words(", c10::Join(", ", words), ")");
  }

  std::string application(const Node& node) {
    const std::string arguments = "v" + c10::Join(", v", node.arguments);
    if (node.function.empty()) return arguments;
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
  int next_source_ = 0;
  int next_output_ = 0;
  int constant_words_ = 0;
};

}  // namespace

ProgramText write_program(std::span<const Node> nodes) { return Writer(nodes).write(); }

bool is_computable(ScalarType dtype) {
  return std::ranges::find(kFormats, dtype, &Format::dtype) != kFormats.end();
}

}  // namespace tk

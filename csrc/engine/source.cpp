#include "engine/source.h"

#include <c10/util/StringUtil.h>
#include <c10/util/hash.h>

#include <algorithm>
#include <set>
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

// In the order of the enumerators.
constexpr std::array kAccessNames{"VECTOR", "SHIFTED", "UNIFORM", "STRIDED", "SCATTERED"};

const Format& format_of(ScalarType dtype) {
  const auto* found = std::ranges::find(kFormats, dtype, &Format::dtype);
  TORCH_INTERNAL_ASSERT(found != kFormats.end(), "kernels cannot compute with ", dtype);
  return *found;
}

std::string calls_of_action(int first, int end) {
  std::string calls;
  for (int operand = first; operand < end; ++operand) calls += c10::str("action(", operand, ") ");
  return calls;
}

class Generator {
 public:
  explicit Generator(const Recipe& recipe)
      : recipe_(recipe), nodes_(recipe.nodes), variant_(recipe.variant), stages_(nodes_) {
    source_.threads = variant_.threads;
    source_.argument_bytes = recipe.argument_bytes;
    source_.name = c10::str("tk_", variant_.family);
  }

  Source generate() && {
    write_identity();
    write_merge();
    write_settle();
    write_evaluate();
    body_ << "#include \"kernels/families/" << variant_.family << ".h\"\n";
    write_constants();
    source_.program = body_.str();
    source_.constants = constants_.str();
    return std::move(source_);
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
      functions_.emplace(function_of(node.reducer));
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
    define("SETTLED", std::max(settled, 1));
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
    constexpr size_t kLongName = 60;
    if (source_.name.size() < kLongName) source_.name += "_" + node.function;
    functions_.insert(node.function);
    return c10::str("op_", node.function, "(", arguments, ")");
  }

  const Format& use(ScalarType dtype) {
    source_.uses_int64 |= dtype == ScalarType::Long;
    source_.uses_complex |= c10::isComplexType(dtype);
    source_.uses_float64 |= dtype == ScalarType::Double || source_.uses_complex;
    return format_of(dtype);
  }

  template <typename Value>
  void define(std::string_view name, const Value& value) {
    constants_ << "#define " << name << " " << value << "\n";
  }

  void define_flag(std::string_view name, bool value) { define(name, value ? "true" : "false"); }

  template <typename Item>
  void define_for_operands(std::string_view type, std::string_view name, const Item& item) {
    constants_ << "constexpr " << type << " " << name << "[OPERANDS] = {" << std::boolalpha;
    for (size_t operand = 0; operand < variant_.modes.size(); ++operand) {
      constants_ << (operand > 0 ? ", " : "") << item(operand, variant_.modes[operand]);
    }
    constants_ << std::noboolalpha << "};\n";
  }

  void write_constants() {
    for (size_t value = 0; value < kAccessNames.size(); ++value)
      define(kAccessNames.at(value), value);
    define("KERNEL_NAME", source_.name);
    define("ARGUMENT_FIELDS", recipe_.argument_fields);
    define("THREADS", variant_.threads);
    define("GROUPS_PER_UNIT", variant_.groups_per_unit);
    define("THREAD_BITS", bits_in(variant_.threads));
    define("SUBGROUP_BITS", bits_in(variant_.subgroup));
    define("WIDTH", variant_.width);
    define("RUNS", variant_.runs);
    define("INNER_RANK", variant_.inner_rank);
    define("OUTER_RANK", variant_.outer_rank);
    define_flag("RAGGED", variant_.ragged);
    define_flag("PADDED", variant_.padded);
    define_flag("SKEWED", variant_.lead.has_value());
    define("LEAD", variant_.lead.value_or(0));
    define("SHARED_WORDS", variant_.shared_words);
    for (const auto& [name, value] : variant_.defines) define(name, value);
    write_stage_constants();
    write_operand_constants();
    define("USES_INT64", source_.uses_int64);
    define("USES_FLOAT64", source_.uses_float64);
    define("USES_COMPLEX", source_.uses_complex);
    for (const std::string& function : functions_) define("USES_" + function, 1);
  }

  void write_stage_constants() {
    define("STAGES", stages_.count());
    define("TALLY_WORDS", stages_.tally_words());
    if (stages_.count() > 0)
      constants_ << "constexpr int STAGE_WORDS[STAGES] = {" << c10::Join(", ", stages_.words)
                 << "};\n";
  }

  void write_operand_constants() {
    std::vector<const Node*> operands;  // as Program::operands() numbers them
    for (const bool sources : {true, false}) {
      for (const Node& node : nodes_) {
        if (node.has_operand() && node.is_source() == sources) operands.push_back(&node);
      }
    }
    int widest = 0;
    define("OPERANDS", operands.size());
    define("EACH_INPUT(action)", calls_of_action(0, next_source_));
    define("EACH_OUTPUT(action)", calls_of_action(next_source_, next_output_));
    define_for_operands("int", "SIZE", [&](size_t operand, Mode) {
      widest = std::max(widest, element_size(operands[operand]->dtype));
      return element_size(operands[operand]->dtype);
    });
    define_for_operands("bool", "POSITION", [&](size_t operand, Mode) {
      return operands[operand]->kind == Kind::kPosition;
    });
    define_for_operands("int", "ACCESS", [](size_t, Mode mode) {
      return kAccessNames.at(static_cast<size_t>(mode.access));
    });
    define_for_operands("bool", "LINEAR", [](size_t, Mode mode) { return mode.linear; });
    define_for_operands("bool", "PER_ROW", [](size_t, Mode mode) { return mode.per_row; });
    define_for_operands("bool", "TRANSPOSED", [](size_t, Mode mode) { return mode.transposed; });
    // For #if, since Mesa inlines every call before it drops dead code.
    define("WRITES_ELEMENTS",
           !std::ranges::all_of(std::span(variant_.modes).subspan(next_source_), &Mode::per_row));
    define("RUN_WORDS", std::max(widest * variant_.width, kVectorBytes) / 4);
  }

  const Recipe& recipe_;
  const std::vector<Node>& nodes_;
  const Variant& variant_;
  Stages stages_;
  Source source_;
  std::ostringstream body_;
  std::ostringstream constants_;
  std::set<std::string> functions_;
  int next_source_ = 0;
  int next_output_ = 0;
  int constant_words_ = 0;
};

}  // namespace

std::vector<SourceFile> Source::files() const {
  std::vector<SourceFile> all(embedded_files().begin(), embedded_files().end());
  all.push_back({"generated/constants.h", constants.c_str()});
  all.push_back({"generated/program.h", program.c_str()});
  return all;
}

bool is_computable(ScalarType dtype) {
  return std::ranges::find(kFormats, dtype, &Format::dtype) != kFormats.end();
}

Recipe::Recipe(const Program& program, Variant variant, std::string argument_fields,
               size_t argument_bytes)
    : nodes(program.nodes),
      variant(std::move(variant)),
      argument_fields(std::move(argument_fields)),
      argument_bytes(argument_bytes) {
  for (Node& node : nodes) {
    node.constant = 0;
    node.descending = false;
    node.kept = 0;
    node.operand = {};
  }
}

size_t Recipe::Hash::operator()(const Recipe& recipe) const {
  size_t mixed = c10::get_hash(recipe.variant.family, recipe.variant.width, recipe.argument_bytes);
  for (const Mode& mode : recipe.variant.modes) mixed = c10::get_hash(mixed, mode.access);
  for (const Node& node : recipe.nodes) mixed = c10::get_hash(mixed, node.dtype, node.function);
  return mixed;
}

Source generate_source(const Recipe& recipe) { return Generator(recipe).generate(); }

}  // namespace tk

#include "engine/source.h"

#include <c10/util/StringUtil.h>
#include <c10/util/hash.h>

#include <algorithm>
#include <bit>
#include <sstream>

#include "engine/launch.h"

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
constexpr std::array kFamilyNames{"MAP", "TILE", "ROWS", "COLUMNS", "SHORT_PLANES", "LONG_PLANES"};
constexpr std::array kAccessNames{"VECTOR", "SHIFTED", "UNIFORM", "STRIDED", "SCATTERED"};

const Format& format_of(ScalarType dtype) {
  const auto* found = std::ranges::find(kFormats, dtype, &Format::dtype);
  TORCH_INTERNAL_ASSERT(found != kFormats.end(), "kernels cannot compute with ", dtype);
  return *found;
}

int bits_in(int power_of_two) { return std::countr_zero(static_cast<unsigned>(power_of_two)); }

std::string calls_of_action(int first, int end) {
  std::string calls;
  for (int operand = first; operand < end; ++operand) calls += c10::str("action(", operand, ") ");
  return calls;
}

class Generator {
 public:
  explicit Generator(const Recipe& recipe) : lines_(recipe.lines), variant_(recipe.variant) {
    source_.threads = variant_.threads;
    source_.argument_bytes = recipe.argument_bytes;
    source_.name = c10::str("tk_", kFamilyNames.at(static_cast<size_t>(variant_.family)));
    std::ranges::transform(source_.name, source_.name.begin(), ::tolower);
  }

  Source generate() && {
    write_program();
    write_constants();
    source_.program = body_.str();
    source_.constants = constants_.str();
    return std::move(source_);
  }

 private:
  // Node n has its stored form in wn and, if anything computes with it, its value in vn. So a value
  // is rounded by being encoded, and a plain copy never looks at the bits.
  void write_program() {
    std::vector<bool> computed_with(lines_.size());
    for (const Recipe::Line& node : lines_) {
      if (node.kind == Node::Kind::kOutput) continue;
      for (const int argument : node.arguments) computed_with[argument] = true;
    }
    next_output_ =
        static_cast<int>(std::ranges::count(lines_, Node::Kind::kInput, &Recipe::Line::kind));
    body_
        << "inline Sum evaluate(const int stage, INOUT(Runs) runs, const int j, Totals totals) {\n"
        << "  Sum term = Sum(0);\n";
    for (size_t index = 0; index < lines_.size(); ++index) {
      const Recipe::Line& node = lines_[index];
      write_node(node, index);
      if (computed_with[index]) {
        const Format& format = use(node.dtype);
        body_ << "  " << format.compute_type << " v" << index << " = decode_" << format.name << "(w"
              << index << ");\n";
      }
    }
    body_ << "  return term;\n}\n";
  }

  void write_node(const Recipe::Line& node, size_t index) {
    const int size = element_size(node.dtype);
    const std::string start = c10::str("  Words w", index, " = ");
    switch (node.kind) {
      case Node::Kind::kInput:
        body_ << start << "element(runs.of[" << next_input_++ << "], " << size << ", j);\n";
        break;
      case Node::Kind::kConstant:
        body_ << start << "constant_at(" << constant_words_ << ", " << size << ");\n";
        constant_words_ += constant_words(node.dtype);
        break;
      case Node::Kind::kApply:
        body_ << start << "encode_" << use(node.dtype).name << "(" << use(node.dtype).conversion
              << "(" << application(node) << "));\n";
        break;
      case Node::Kind::kSum:
        body_ << "  if (stage == " << sums_ << ") term = v" << node.arguments.front() << ";\n"
              << start << "encode_sum(totals.of[" << sums_ << "]);\n";
        sum_dtype_ = node.dtype;
        ++sums_;
        break;
      case Node::Kind::kOutput:
        body_ << "  set_element(runs.of[" << next_output_++ << "], " << size << ", j, w"
              << node.arguments.front() << ");\n";
        break;
    }
  }

  std::string application(const Recipe::Line& node) {
    std::string arguments;
    for (const int argument : node.arguments) {
      arguments += c10::str(arguments.empty() ? "v" : ", v", argument);
    }
    if (node.function.empty()) return arguments;
    constexpr size_t kLongName = 60;
    if (source_.name.size() < kLongName) source_.name += c10::str("_", node.function);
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
    for (size_t value = 0; value < kFamilyNames.size(); ++value)
      define(kFamilyNames.at(value), value);
    for (size_t value = 0; value < kAccessNames.size(); ++value)
      define(kAccessNames.at(value), value);
    define("FAMILY", kFamilyNames.at(static_cast<size_t>(variant_.family)));
    define("KERNEL_NAME", source_.name);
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
    define("CONSTANT_WORDS", std::max(constant_words_, 1));
    write_sum_constants();
    write_operand_constants();
    define("USES_INT64", source_.uses_int64);
    define("USES_FLOAT64", source_.uses_float64);
    define("USES_COMPLEX", source_.uses_complex);
  }

  void write_sum_constants() {
    const Format& format = use(sum_dtype_);
    const int partials = variant_.partials();
    const int terms = variant_.family == Family::kShortPlanes  ? variant_.runs * variant_.width
                      : variant_.family == Family::kLongPlanes ? variant_.width
                                                               : 0;
    define("Sum", format.compute_type);
    define("encode_sum", c10::str("encode_", format.name));
    define("decode_sum", c10::str("decode_", format.name));
    define("SUM_WORDS", constant_words(sum_dtype_));
    define("SUMS", sums_);
    define("PARTIALS", partials);
    define("SHARED_SUMS", sums_ > 0 ? variant_.threads * (partials + terms) : 0);
    define_flag("RESIDENT", variant_.resident);
    define_flag(
        "WRITES_ELEMENTS",
        !std::ranges::all_of(std::span(variant_.modes).subspan(next_input_), &Mode::per_row));
  }

  void write_operand_constants() {
    std::vector<const Recipe::Line*> operands;  // as Program::operands() numbers them
    for (const Node::Kind kind : {Node::Kind::kInput, Node::Kind::kOutput}) {
      for (const Recipe::Line& node : lines_) {
        if (node.kind == kind) operands.push_back(&node);
      }
    }
    int widest = 0;
    int tile_words = 0;
    define("OPERANDS", operands.size());
    define("EACH_INPUT(action)", calls_of_action(0, next_input_));
    define("EACH_OUTPUT(action)", calls_of_action(next_input_, next_output_));
    define_for_operands("int", "SIZE", [&](size_t operand, Mode) {
      widest = std::max(widest, element_size(operands[operand]->dtype));
      return element_size(operands[operand]->dtype);
    });
    define_for_operands("int", "ACCESS", [](size_t, Mode mode) {
      return kAccessNames.at(static_cast<size_t>(mode.access));
    });
    define_for_operands("bool", "LINEAR", [](size_t, Mode mode) { return mode.linear; });
    define_for_operands("bool", "PER_ROW", [](size_t, Mode mode) { return mode.per_row; });
    define_for_operands("bool", "TRANSPOSED", [](size_t, Mode mode) { return mode.transposed; });
    define_for_operands("int", "TILE_START", [&](size_t operand, Mode mode) {
      const int words = mode.transposed ? variant_.tile_bytes(operands[operand]->dtype) / 4 : 0;
      return std::exchange(tile_words, tile_words + words);
    });
    define("RUN_WORDS", std::max(widest * variant_.width, kVectorBytes) / 4);
    define("TILE_WORDS", tile_words);
    if (variant_.family == Family::kTile) {
      define("TILE_WIDTH", variant_.tile_width);
      define("TILE_HEIGHT", variant_.tile_height());
    }
  }

  const std::vector<Recipe::Line>& lines_;
  const Variant& variant_;
  Source source_;
  std::ostringstream body_;
  std::ostringstream constants_;
  int next_input_ = 0;
  int next_output_ = 0;
  int constant_words_ = 0;
  int sums_ = 0;
  ScalarType sum_dtype_ = ScalarType::Float;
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

Recipe::Recipe(const Program& program, Variant variant, size_t argument_bytes)
    : variant(std::move(variant)), argument_bytes(argument_bytes) {
  lines.reserve(program.nodes.size());
  for (const Node& node : program.nodes)
    lines.push_back({node.kind, node.dtype, node.arguments, std::string(node.function)});
}

size_t Recipe::Hash::operator()(const Recipe& recipe) const {
  size_t mixed = c10::get_hash(recipe.variant.family, recipe.variant.width, recipe.argument_bytes);
  for (const Mode& mode : recipe.variant.modes) mixed = c10::get_hash(mixed, mode.access);
  for (const Line& line : recipe.lines) mixed = c10::get_hash(mixed, line.dtype, line.function);
  return mixed;
}

Source generate_source(const Recipe& recipe) { return Generator(recipe).generate(); }

}  // namespace tk
